"""The process that measures one model under torch or onnxruntime. Launchers use only `request`, which is light."""
