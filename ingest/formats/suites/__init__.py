"""Suites that measure many models, tasks or sizes in one go."""
