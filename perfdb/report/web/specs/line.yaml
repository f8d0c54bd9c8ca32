# Lines over evenly spaced ticks, each [label, date, subject].
height: 150
signals:
  - {name: count, update: length(chart.ticks)}
  - {name: pitch, update: width / count}
  - name: pointed
    value: null
    "on":
      - {events: "pointermove, pointerdown", update: "clamp(round(invert('x', x())), 0, count - 1)"}
      - {events: "view:pointerleave[event.pointerType === 'mouse']", update: "null"}
  - {name: shown, update: "isValid(pointed) ? pointed : chart.focus"}
  - {name: value, update: "chart.lines[0].values[shown]"}
  - name: figure
    update: >-
      !isValid(value) ? 'no value' : value == 0 ? '0' :
      format(value, abs(value) < 1e-4 || abs(value) >= 1e12 ? '.3e' : abs(value) >= 1000 ? ',.0f' : '.4r')
      + (chart.unit == '%' ? '' : ' ') + chart.unit
  - {name: tick, update: "chart.ticks[shown]"}
  - name: readout
    update: "figure + ' at ' + tick[0] + (tick[1] ? ' · ' + tick[1] : '') + (tick[2] ? ' · ' + tick[2] : '')"
data:
  - {name: lines, values: {signal: chart.lines}}
  - name: points
    source: lines
    transform: [{type: flatten, fields: [values], as: [value], index: at}]
  - name: dots  # In a crowded line, only those that no neighbour joins.
    source: points
    transform:
      - type: filter
        expr: >-
          isValid(datum.value) && (pitch > 7 || datum.at == shown
          || !(isValid(datum.values[datum.at - 1]) || isValid(datum.values[datum.at + 1])))
  - {name: marks, values: {signal: chart.marks}}
  - {name: steps, source: marks, transform: [{type: filter, expr: datum.caption}]}
  - {name: symbols, source: marks, transform: [{type: filter, expr: "!datum.caption"}]}
scales:
  - {name: x, domain: [-0.5, {signal: count - 0.5}], range: width, zero: false}
  - {name: y, domain: {signal: chart.domain}, range: height, zero: false}
  - {name: names, type: ordinal, domain: {data: lines, field: name}, range: {signal: "pluck(chart.lines, 'ink')"}}
axes:
  - scale: x
    orient: bottom
    values: {signal: "sequence(count - 1, -1, -ceil(em * 7.5 / pitch))"}
    encode:
      labels:
        update:
          text: {signal: "slice(chart.ticks[datum.value], 0, chart.ticks[datum.value][1] ? 2 : 1)"}
  - {scale: y, orient: left, grid: true, domain: false, ticks: false, tickCount: 4, title: {signal: chart.unit}}
legends:
  - fill: names
    columns: {signal: "max(1, floor(room / (em * 26)))"}
    encode: {symbols: {update: {fill: {signal: "ink[scale('names', datum.value)]"}}}}
marks:
  - type: rule
    encode:
      update:
        x: {scale: x, signal: shown}
        y2: {signal: height}
        y: {value: 0}
        stroke: {signal: "isValid(pointed) ? ink.dim : null"}
  - type: rule
    encode:
      update:
        y: {scale: y, signal: "isValid(chart.level) ? chart.level : chart.domain[0]"}
        x: {value: 0}
        x2: {signal: width}
        stroke: {signal: "isValid(chart.level) ? ink.dim : null"}
        strokeDash: {value: [4, 4]}
  - type: rule
    from: {data: steps}
    encode:
      update:
        x: {scale: x, field: at}
        y: {value: -2}
        y2: {signal: height}
        stroke: {signal: "ink[datum.ink]"}
        strokeDash: {value: [3, 3]}
  - type: text  # As much of a step's caption as its neighbours leave room for.
    from: {data: steps}
    encode:
      update:
        x: {signal: "clamp(scale('x', datum.at), em * 7, width - em * (datum.when == 'at' ? 5 : 7))"}
        y: {value: -7}
        align: {value: center}
        fontWeight: {value: bold}
        fill: {signal: "ink[datum.ink]"}
        text: {signal: "datum.caption + ' ' + datum.when + ' ' + chart.ticks[datum.at][0]"}
        opacity: {signal: "datum.gap * pitch > em * 15 ? 1 : 0"}
  - type: text
    from: {data: steps}
    encode:
      update:
        x: {scale: x, field: at}
        y: {value: -7}
        align: {value: center}
        fontWeight: {value: bold}
        fill: {signal: "ink[datum.ink]"}
        text: {signal: "datum.gap * pitch > em * 15 ? '' : datum.gap * pitch > em * 4 ? datum.caption : datum.symbol"}
  - type: text
    from: {data: symbols}
    encode:
      update:
        x: {scale: x, field: at}
        y: {signal: height - 5}
        align: {value: center}
        fontWeight: {value: bold}
        fill: {signal: "ink[datum.ink]"}
        text: {signal: "datum.symbol == '!' && pitch > em * 2.6 ? 'failed' : datum.symbol"}
  - type: group
    from: {facet: {name: line, data: points, groupby: [number]}}
    marks:
      - type: line
        from: {data: line}
        encode:
          update:
            x: {scale: x, field: at}
            y: {scale: y, field: value}
            defined: {signal: isValid(datum.value)}
            stroke: {signal: "ink[datum.ink]"}
            strokeWidth: {signal: em / 7}
            strokeJoin: {value: round}
  - type: symbol
    from: {data: dots}
    aria: false
    encode:
      update:
        x: {scale: x, field: at}
        y: {scale: y, field: value}
        size: {signal: "em * em * (datum.at == shown ? 0.5 : 0.2)"}
        fill: {signal: "ink[datum.ink]"}
