"""TensorRT's trtexec."""
