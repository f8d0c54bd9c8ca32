"""The logs of training frameworks."""
