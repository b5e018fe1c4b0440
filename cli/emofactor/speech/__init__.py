"""Finding the speech in a signal: pauses, the speech detector, channels, and who speaks when."""
