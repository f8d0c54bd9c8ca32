"""The shared spellings of units, metrics, devices, params, times and filters."""
