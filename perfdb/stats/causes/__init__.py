"""What accounts for the difference between two profiles. docs/why.md gives the method.

`alignment` sets the profiles side by side, `typical` gives each part's time in a usual step, `weighing` says whether a
change is beyond noise, `grouping` joins the parts into causes, and `naming` puts those into words.
"""
