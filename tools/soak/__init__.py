"""Runs `edgeface run` through faults for a long time: python -m tools.soak"""
