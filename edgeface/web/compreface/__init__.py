"""CompreFace's recognition API, on the same functions as the page and the commands."""
