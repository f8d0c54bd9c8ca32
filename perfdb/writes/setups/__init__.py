"""Keeps runs of different setups from being taken as repeats, by giving them params that tell them apart.

It runs after every write, and depends only on what is stored, so the order in which files arrive does not matter.
"""
