# Curves between two axes of values. On a logarithmic axis, the places are the logarithms.
height: 280
signals:
  - name: pointed
    value: null
    "on":
      - {events: "@cell:pointermove, @cell:pointerdown", update: datum.datum.dot}
      - {events: "view:pointerleave[event.pointerType === 'mouse']", update: "null"}
  - {name: readout, update: "pointed ? pointed.readout : ''"}
  - {name: lettered, update: chart.lettered}  # Two lines share a colour.
data:
  - {name: lines, values: {signal: chart.lines}}
  - name: dots
    source: lines
    transform: [{type: flatten, fields: [dots], as: [dot]}]
  - name: joined
    source: dots
    transform: [{type: filter, expr: datum.dot.joined}, {type: collect, sort: {field: dot.x}}]
  - {name: starred, source: dots, transform: [{type: filter, expr: datum.dot.starred}]}
  - {name: names, source: lines, transform: [{type: aggregate, groupby: [name, ink]}]}
scales:
  - {name: x, domain: {signal: chart.x.domain}, range: width, zero: false}
  - {name: y, domain: {signal: chart.y.domain}, range: height, zero: false}
  - {name: names, type: ordinal, domain: {data: names, field: name}, range: {signal: "pluck(data('names'), 'ink')"}}
axes:
  - scale: x
    orient: bottom
    grid: true
    tickCount: {signal: ceil(width / em / 9)}
    labelOverlap: true
    values: {signal: chart.x.ticks}
    title: {signal: chart.x.title}
    encode: {labels: {update: {text: {signal: "chart.x.log ? format(pow(10, datum.value), ',.2~r') : datum.label"}}}}
  - scale: y
    orient: left
    grid: true
    domain: false
    ticks: false
    tickCount: 5
    values: {signal: chart.y.ticks}
    title: {signal: chart.y.title}
    encode: {labels: {update: {text: {signal: "chart.y.log ? format(pow(10, datum.value), ',.2~r') : datum.label"}}}}
legends:
  - fill: names
    columns: {signal: "max(1, floor(room / em / (3 + 0.56 * extent(pluck(pluck(chart.lines, 'name'), 'length'))[1])))"}
    encode: {symbols: {update: {fill: {signal: "ink[scale('names', datum.value)]"}}}}
marks:
  - type: rule
    encode:
      update:
        x: {signal: "isValid(chart.x.limit) ? scale('x', chart.x.limit) : 0"}
        y: {value: 0}
        y2: {signal: height}
        stroke: {signal: "isValid(chart.x.limit) ? ink.doubt : null"}
        strokeDash: {value: [4, 4]}
  - type: rule
    encode:
      update:
        y: {signal: "isValid(chart.y.limit) ? scale('y', chart.y.limit) : 0"}
        x: {value: 0}
        x2: {signal: width}
        stroke: {signal: "isValid(chart.y.limit) ? ink.doubt : null"}
        strokeDash: {value: [4, 4]}
  - type: group
    from: {facet: {name: line, data: joined, groupby: [number]}}
    marks:
      - type: line
        from: {data: line}
        encode:
          update:
            x: {scale: x, field: dot.x}
            y: {scale: y, field: dot.y}
            stroke: {signal: "ink[datum.ink]"}
            strokeWidth: {signal: em / 7}
  - type: symbol  # A ring around the best.
    from: {data: starred}
    encode:
      update:
        x: {scale: x, field: dot.x}
        y: {scale: y, field: dot.y}
        size: {signal: "em * em * (lettered ? 3.4 : 1.9)"}
        stroke: {signal: ink.text}
        strokeWidth: {value: 1.2}
  - type: symbol  # Hollow where it is ruled out.
    name: dot
    from: {data: dots}
    aria: false
    encode:
      update:
        x: {scale: x, field: dot.x}
        y: {scale: y, field: dot.y}
        size: {signal: "em * em * ((lettered && datum.letter != '·' ? 1.4 : 0.35) + (datum.dot == pointed ? 0.7 : 0))"}
        fill: {signal: "datum.dot.muted ? ink.card : ink[datum.ink]"}
        stroke: {signal: "ink[datum.ink]"}
        strokeWidth: {value: 1.2}
  - type: text
    from: {data: dots}
    aria: false
    encode:
      update:
        x: {scale: x, field: dot.x}
        y: {scale: y, field: dot.y}
        align: {value: center}
        baseline: {value: middle}
        fontSize: {signal: em * 0.85}
        fill: {signal: "datum.dot.muted ? ink[datum.ink] : ink.card"}
        text: {signal: "lettered && datum.letter != '·' ? datum.letter : ''"}
  - type: text
    from: {data: dots}
    encode:
      update:
        x: {scale: x, field: dot.x}
        y: {scale: y, field: dot.y, offset: {signal: "-em * (lettered || datum.dot.starred ? 1.1 : 0.7)"}}
        align: {value: center}
        fontSize: {signal: em * 0.9}
        fill: {signal: "ink[datum.ink]"}
        text: {field: dot.label}
  - type: path  # The pointer picks the nearest dot.
    name: cell
    from: {data: dot}
    aria: false
    encode: {update: {fill: {value: transparent}}}
    transform: [{type: voronoi, x: datum.x, y: datum.y, size: [{signal: width}, {signal: height}]}]
