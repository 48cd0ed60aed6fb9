"""From cameras to events: the pipeline, its threads and its settings."""
