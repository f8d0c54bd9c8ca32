"""The logs of training frameworks, and the histories that experiment trackers keep."""
