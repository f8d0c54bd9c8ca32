"""`report`: the answers that someone without a terminal would ask for, all from one snapshot."""
