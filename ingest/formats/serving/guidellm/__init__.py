"""GuideLLM, which measures a server under each of several loads."""
