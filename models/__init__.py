"""The built-in encoders, installed as edgeface.models."""
