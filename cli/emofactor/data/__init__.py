"""Utterances, sets of them, Kaldi data directories, and their audio."""
