"""Offline programs: training the built-in encoders, reproducing the paper, benchmarks."""
