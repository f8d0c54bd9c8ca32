"""Tools that run a language model on one machine."""
