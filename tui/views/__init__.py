"""One module a view. Those with a number key are listed in `frame`; the others are opened by a view."""
