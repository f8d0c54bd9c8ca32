"""EleutherAI's lm-evaluation-harness. A run is one model's scores on one task."""
