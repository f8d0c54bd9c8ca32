"""The Python API: `Database`, with a method for each command.

Methods import what they use when called, since start-up is most of a command's time.
"""
