"""Put on a child's PYTHONPATH, for the one module in it."""
