"""Measures naming on the four protocols, beside the peer and LBPH."""
