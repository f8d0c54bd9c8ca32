"""One module a view. Those with a number key are listed in `app`; the others are opened by a view."""
