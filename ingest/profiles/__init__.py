"""Reads what profilers write, down to the time and calls of each operator in each step.

`read` is the way in. Traces go through `events` (a stream of JSON), `spans` (columns of numbers), `nesting` (what ran
inside what), `steps` and `accounting` (whose each instant is). The other formats state their totals themselves.
"""
