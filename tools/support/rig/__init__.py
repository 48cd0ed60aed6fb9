"""Cameras on loopback, with faults on demand, for the tests, the soak and the live benchmark."""
