"""Writes sheets as terminal text or Markdown, and answers as JSON, CSV or JUnit. Only renderers know a width."""
