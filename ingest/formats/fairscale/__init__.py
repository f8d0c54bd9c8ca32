"""The benchmark scripts of FairScale. None of them prints the GPU model, a commit or a date."""
