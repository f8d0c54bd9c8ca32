"""Transformer-XL's logs of training and evaluation."""
