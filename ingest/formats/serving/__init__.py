"""Load generators for model servers. Their metrics take the names that vLLM gives them."""
