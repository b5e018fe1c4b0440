"""From a recipe's options to keyed jobs, and running those that are missing.

Planning loads no numerical library, so a stage with nothing to do ends at once.
"""
