"""The dashboard: one module a view, over the Python API."""
