"""Running a list of jobs: the ledger, workers and clusters. It knows no recipe."""
