"""Fits every encoder's score normalisation and thresholds, on people who are in no protocol."""
