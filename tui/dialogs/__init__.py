"""Small screens that lie over the views, and give back a value."""
