"""Offline programs: training the base encoders, reproducing the paper, benchmarks."""
