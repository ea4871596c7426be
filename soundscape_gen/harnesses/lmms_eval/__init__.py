"""A folder of tasks for lmms-eval's `--include_path`."""
