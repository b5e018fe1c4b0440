"""One reader for each published corpus and for a user's own; finding, downloading and checking them."""
