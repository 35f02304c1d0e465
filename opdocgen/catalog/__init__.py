"""What is known about operators. Nothing after the sources sees an onnx or onnxruntime object."""
