"""The paper's experiments, repeated through exported ONNX graphs. Run `python -m tools.paper`."""
