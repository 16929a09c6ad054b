"""The kinds of frame of the bench and of a running unit, apart so that the host can import them."""

from nidor_fw.viper import const

ROWS = const("R")  # The number of the first row, then rows of raw levels.
PRESENT = const("P")  # The label of the sample that comes next.
CUE = const("V")  # One byte: the sample should flow from now, or stop.

# A host's requests. Each is one number, on a line that a prompt would take for a comment.
REQUEST_MARK = const("#")
LISTENING = const("nidor: listening")  # Said at once, since the answer needs code to be loaded.
DESCRIBE = const("Q")  # With the time in seconds since 1970, or 0.
WATCH = const("W")  # For so many frames of rows from now.

MANIFEST = const("M")  # Its next bytes, until these have been sent:
MANIFEST_END = const(',"files":{')
FACTS = const("U")  # JSON, which ends the answer to DESCRIBE.
TIMED_ROWS = const("T")  # Rows of raw levels, each after the ticks_ms at which it was read.
SHOWN = const("S")  # "warming up", "sampling", or nothing.
EVENT = const("E")  # A line of the console, which the user's own prints cannot be mistaken for.
UNWATCHED = const("Z")  # The frames that were asked for have all been sent.

ROW_NUMBER = const("<I")
# As text, a frame of this many fits the UART's 128-byte queue, so sending it does not stall a tick.
FRAME_BYTES = const(84)
