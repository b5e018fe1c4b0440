"""Protocols and figures: folds, tasks and metrics."""
