"""The dashboard's page, teaching from it, and CompreFace's API."""
