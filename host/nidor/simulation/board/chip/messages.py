"""The messages between the chip's process and the host, over its stdin and stdout.

Whatever else the process prints is console text. MARK never occurs in UTF-8, so the two mix.
"""

MARK = 0xFF
FROM_CHIP = "<BBHq"  # MARK, kind, payload length, the chip's clock in microseconds.
TO_CHIP = "<BI"  # Kind, payload length.

# From the chip.
TEXT = 1  # Console output whose line ends the console expands.
BINARY = 2  # Console output to pass as it is.
WANT_INPUT = 3
WANT_AIR = 4
SWITCHED = 5  # A bit for each that is not at rest: the valve, the pump, then the relays.
PROGRAMMED = 6
ERASED = 7  # The block's number.
INTERRUPTIBLE = 8  # Whether Ctrl-C interrupts.
BREAK_SEEN = 9
WATCHDOG = 10  # Its time-out in milliseconds.
ALIVE = 11
PAUSED = 12
CLOCK_SET = 13  # JSON: the error of the battery-backed clock, which outlives the process.
HALTED = 14  # JSON: the cause, and what survives it.
RTC_MEMORY = 15  # Its bytes, which must survive a process that is killed for hanging.

# To the chip.
SETTINGS = 1  # JSON.
INPUT = 2
AIR = 3  # Rows of microvolts at the converters, from now on.
BREAK = 4
HARD_BREAK = 5  # For CPython; MicroPython gets a signal.

INPUT_BYTES = 16_000  # Enough to keep the chip busy while the host makes more; macOS pipes hold it.
AIR_WORDS = 4096
NEVER_US = 1 << 58
