"""The process that measures one model under torch or onnxruntime. `request` is its face, and imports neither."""
