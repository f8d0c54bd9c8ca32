"""The files of github-action-benchmark."""
