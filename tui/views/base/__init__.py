"""What views are built on: the base class, its two common kinds, and the writes that several views offer."""
