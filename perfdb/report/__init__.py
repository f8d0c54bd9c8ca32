"""Turns answers into what people and programs read.

`layouts` turn an answer into a sheet, which holds values and knows no width. `renderers` fit a sheet to a terminal or
write it as Markdown. `web` makes pages, pictures and notebook cells of it.
The dashboard shows the same tables and charts.
"""
