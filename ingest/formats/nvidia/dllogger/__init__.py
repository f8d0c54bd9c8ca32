"""DLLogger, the logging library of most of NVIDIA's example models."""
