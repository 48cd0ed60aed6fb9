"""Replaying and searching recorded video."""
