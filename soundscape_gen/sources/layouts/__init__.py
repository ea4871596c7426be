"""Corpora as they are distributed. Each module reads one layout into a listing of entries."""
