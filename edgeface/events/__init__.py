"""What a device says, and how it travels. Loads no vision library."""
