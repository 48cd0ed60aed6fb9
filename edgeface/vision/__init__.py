"""From pixels to a prepared face."""
