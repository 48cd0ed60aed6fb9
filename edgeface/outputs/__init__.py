"""Passing events on to other systems."""
