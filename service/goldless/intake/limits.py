"""Size limits of one file. Each is checked before the work that it bounds."""

MAX_FILE_BYTES = 128 * 2**20
MAX_UNPACKED_BYTES = 256 * 2**20
MAX_WORKBOOK_PARTS = 2_000
MAX_SHEETS = 1_000
MAX_RECORDS = 5_000_000
MAX_COLUMNS = 2_000
MAX_HEADER_ROW = 1_000
MAX_TEXT_CELLS = 50_000_000
MAX_WORKBOOK_CELLS = 10_000_000
"""Summed over the sheets, each from A1 to its last non-empty cell, since that rectangle is held in memory."""
MAX_LAYOUT_VALUES = 1_000
"""Entries of one `values` object or one list of a `filter` rule."""
MAX_FILTER_RULES = 50
