"""What the scores of all corpora share: reading predictions, matching, figures, intervals, comparison."""
