"""`matrix`: where each series stands, across devices or across the values of a param."""
