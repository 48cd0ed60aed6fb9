"""The encoders, and building and joining their ONNX graphs."""
