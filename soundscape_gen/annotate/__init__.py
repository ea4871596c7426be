"""Running a model over a corpus."""
