"""Reasoning questions about a generated split, whose answers follow from its plans."""
