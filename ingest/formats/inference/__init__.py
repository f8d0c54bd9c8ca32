"""The benchmark tools of inference runtimes."""
