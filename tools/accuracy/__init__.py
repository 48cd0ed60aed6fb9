"""Measures naming on the protocols, beside what one would use instead."""
