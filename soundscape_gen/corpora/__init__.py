"""A package for each corpus, with all that is its own. registry.py finds them."""
