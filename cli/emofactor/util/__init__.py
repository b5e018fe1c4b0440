"""Small tools that know nothing of speech: errors, text, settings files, fingerprints, workers and kernels."""
