"""Print this folder, wherever the package is installed."""

from pathlib import Path

print(Path(__file__).parent)
