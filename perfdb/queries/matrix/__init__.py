"""`matrix`: where each series stands, set against the others.

`standings` finds each series' value, with the facts that describe it. `keys` knows what those facts mean, `axes` and
`grid` arrange them, and `labels` names them. `pivot` and `scaling` give the answers, and `frontier` builds on this too.
"""
