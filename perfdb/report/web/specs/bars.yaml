# Bars from zero, to either side.
height: 280
signals:
  - {name: readout, value: ""}
data:
  - {name: bars, values: {signal: chart.bars}}
scales:
  - {name: x, domain: {signal: chart.domain}, range: [0, {signal: width - em * 12}]}
  - name: y
    type: band
    domain: {data: bars, field: at}
    range: [0, {signal: "min(height, length(chart.bars) * em * 3.4)"}]
    padding: 0.25
axes:
  - scale: y
    orient: left
    domain: false
    ticks: false
    labelLimit: {signal: em * 30}
    labelPadding: 12
    labelColor: {signal: ink.text}
    encode: {labels: {update: {text: {signal: "chart.bars[datum.value].name"}}}}
marks:
  - type: rect
    from: {data: bars}
    encode:
      update:
        x: {scale: x, value: 0}
        x2: {scale: x, field: value}
        y: {scale: y, field: at}
        height: {scale: y, band: 1}
        cornerRadius: {value: 2}
        fill: {signal: "ink[datum.ink]"}
  - type: rule
    encode:
      update:
        x: {scale: x, value: 0}
        y: {value: 0}
        y2: {signal: "range('y')[1]"}
        stroke: {signal: ink.dim}
  - type: text
    from: {data: bars}
    encode:
      update:
        x: {scale: x, signal: "max(0, datum.value)", offset: 8}
        y: {scale: y, field: at, band: 0.5}
        baseline: {value: middle}
        fill: {signal: ink.text}
        text: {field: caption}
