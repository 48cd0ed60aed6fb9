"""From photos to a model file."""
