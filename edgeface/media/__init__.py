"""From photos, clips and cameras to frames."""
