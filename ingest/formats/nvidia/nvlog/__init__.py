"""NVLOG, the logging library that came before DLLogger."""
