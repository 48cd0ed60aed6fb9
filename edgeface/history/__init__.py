"""The visits that a dashboard has stored."""
