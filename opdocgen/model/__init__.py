"""What is known about operators, as plain data. Nothing here does I/O, or sees an onnx or onnxruntime object."""
