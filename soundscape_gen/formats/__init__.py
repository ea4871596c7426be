"""The key, the plan and the recipe, each defined once; and the readers of text, JSONL and tables."""
