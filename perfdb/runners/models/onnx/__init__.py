"""Exports a model to ONNX, caches the file, and runs it under onnxruntime."""
