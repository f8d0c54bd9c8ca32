"""Cerebras, SambaNova and Habana Gaudi systems, as run on the ALCF AI Testbed."""
