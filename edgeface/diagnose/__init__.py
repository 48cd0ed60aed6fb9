"""Finding out what is wrong with an installation, a camera or a model."""
