"""A web page of who is present, fed by a subscriber."""
