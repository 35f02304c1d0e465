"""onnx and onnxruntime, as they are installed or as uv fetches a release."""
