"""Which releases of onnxruntime can load a model, and what stands in the way."""
