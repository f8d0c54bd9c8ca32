"""Renders sheets for a browser, a notebook or a slide.

`sheets` writes a sheet as HTML, which `page` and `notebook` wrap. `chart_data` turns a chart into the numbers that the
Vega specs in `specs/` draw: in the reader's browser for a page, and through `vega` for a picture.
"""
