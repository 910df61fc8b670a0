"""Reading, checking and storing a model."""
