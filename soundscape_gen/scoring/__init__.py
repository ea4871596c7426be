"""Matching, error rates and intervals."""
