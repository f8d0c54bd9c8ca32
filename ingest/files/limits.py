"""Bounds on what one file may cost. Each is well above real use; a file past one is refused, and no other."""

LINE_CHARACTERS = 64 * 2**20
DOCUMENT_BYTES = 128 * 2**20
"""For a file that is read whole, such as JSON or YAML. Line-by-line logs have no limit."""
JSON_VALUES = 12_000_000
SIDE_FILE_BYTES = 16 * 2**20
UNPACKED_BYTES = 16 * 2**30
UNPACKED_RATIO = 200
"""Real logs shrink about tenfold. Applies beyond FREE_UNPACKED_BYTES."""
FREE_UNPACKED_BYTES = 256 * 2**20
ARCHIVE_MEMBERS = 200_000
ARCHIVE_DEPTH = 4
SPEC_VARIANTS = 10_000
PATTERN_SECONDS = 2.0
"""For one user's pattern on one line."""
WORKBOOK_BYTES = 256 * 2**20
SEARCHED_TEXT_BYTES = 16 * 2**20
"""Of a log or a page in which tables and labelled numbers are looked for."""
