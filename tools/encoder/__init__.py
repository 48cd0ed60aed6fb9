"""Makes the built-in encoders in models/ from protocols/background.csv alone."""
