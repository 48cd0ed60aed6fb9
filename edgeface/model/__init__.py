"""The model file, and matching faces with it."""
