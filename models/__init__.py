"""The base encoders, installed as edgeface.models."""
