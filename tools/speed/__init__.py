"""Benchmarks. Each prints figures and asserts nothing: timings are not tests."""
