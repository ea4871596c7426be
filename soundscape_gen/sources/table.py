"""Moved to formats.table."""

from soundscape_gen.formats.table import check_table_size, read_table

__all__ = ["check_table_size", "read_table"]
