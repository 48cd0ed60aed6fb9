"""Following faces from frame to frame, and deciding who each one is."""
