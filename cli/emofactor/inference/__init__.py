"""Using a saved model on new recordings."""
