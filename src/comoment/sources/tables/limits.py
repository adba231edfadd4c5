"""The largest input that is read. Each limit is checked before the memory is spent."""

MOST_COLUMNS = 250_000
MOST_LEVELS = 100_000
LONGEST_LINE = 16 * 2**20  # Characters. A quoted cell that spans lines has the same limit.
LARGEST_WORKBOOK = 2**30  # Bytes once unpacked: a workbook is the one format that cannot stream.
MOST_SHEET_CELLS = 50_000_000  # In the rectangle from A1 to the last cell that holds a value.
