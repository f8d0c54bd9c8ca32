"""General benchmark harnesses, and the histories that they keep."""
