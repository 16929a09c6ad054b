"""The kinds of frame that the bench sends, apart so that the host can import them."""

ROWS = "R"  # The number of the first row, then rows of raw levels.
PRESENT = "P"  # The label of the sample that comes next.
CUE = "V"  # One byte: the sample should flow from now, or stop.
READING = "G"  # Milliseconds since the last one, then a row of levels.
SHOWN = "S"  # "warming up", "sampling", or nothing.
EVENT = "E"  # A line of the console, which the user's own prints cannot be mistaken for.

ROW_NUMBER = "<I"
