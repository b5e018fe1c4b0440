"""Files that the toolkit writes: archives, fingerprints, atomic writes and the work directory."""
