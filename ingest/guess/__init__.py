"""The general reader: it guesses the rule for a file that no format knows, and the engine of rule files applies it.

`gate` rules out most files cheaply. `places` finds the rows of a document, `shapes` says how a table is to be turned,
`roles` and `scopes` say what each field is, and `evidence` whether they are results at all. `rule` puts those together.
"""
