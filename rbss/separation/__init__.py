"""Blind separation of X = AS + O + N, one file per method."""
