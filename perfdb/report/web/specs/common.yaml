# What every chart shares. The signals `chart` (from chart_data.py), `ink` (colours by name) and `em` (the size of text)
# are put first in each spec. A page shows the signal `readout` under the chart.
autosize: {type: fit-x, contains: padding}
padding: 2
signals:
  - {name: room, init: width - em * 6}  # For a legend. `width` shrinks as the axes are fitted, too late for the height.
config:
  text: {font: &font "Helvetica Neue, Helvetica, Arial, Liberation Sans, sans-serif", fontSize: {signal: em}}
  axis:
    labelFont: *font
    labelFontSize: {signal: em}
    labelColor: {signal: ink.dim}
    labelPadding: 6
    titleFont: *font
    titleFontSize: {signal: em}
    titleFontWeight: normal
    titleColor: {signal: ink.dim}
    titlePadding: 10
    domainColor: {signal: ink.rule}
    gridColor: {signal: ink.rule}
    tickColor: {signal: ink.rule}
  legend:
    orient: bottom
    direction: horizontal
    columnPadding: 18
    rowPadding: 4
    labelFont: *font
    labelFontSize: {signal: em}
    labelColor: {signal: ink.text}
    labelLimit: {signal: room}
  title:
    anchor: start
    frame: bounds
    offset: 18
    limit: 900
    font: *font
    fontSize: 22
    color: {signal: ink.text}
    subtitleFont: *font
    subtitleFontSize: {signal: em}
    subtitleLineHeight: 21
    subtitleColor: {signal: ink.dim}
    subtitlePadding: 8
