"""Programs that listen to devices over ZeroMQ."""
