"""Makes the base encoders in models/ from protocols/background.csv alone."""
