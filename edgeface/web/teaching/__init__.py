"""What the dashboard gains from a model: teaching it, its people, and returning strangers."""
