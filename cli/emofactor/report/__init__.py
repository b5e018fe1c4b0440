"""Stage 7: from scores to tables, figures and the page."""
