"""The features that tell classes apart: described bins, and distances to each class.

Bins are described in a few ways, the descriptions are projected on discriminant axes, and the
point they give is compared with each class's prototypes.
"""

from nidor_fw.projection import SIGN_OFFSET
from nidor_fw.responses import TOP, ZERO
from nidor_fw.viper import const, micropython, ptr16, skip

SIZE_BITS = const(11)  # A value as large as the mean of its run becomes 1 << SIZE_BITS.
SIZE_FLOOR = const(4)  # In levels. It keeps the noise of a flat run from being magnified.
AXIS_TOP = const(4095)  # With at most MAX_AXES, a squared distance stays below 2**28.
MAX_AXES = const(16)
MAX_STRETCHES = const(3)
STRETCH_BITS = const(12)
SCALE_BITS = const(12)
MOVEMENT = const(2)  # The source of a view that `movement` fills.
LOG_BITS = const(10)  # A doubling of a movement adds 1 << LOG_BITS.


@micropython.viper
def gather(
    responses: ptr16, out: ptr16, first: int, end: int, slots: int, bins: int, steps: int
) -> None:
    """Copy each sensor's first bins, or the steps between them, plus SIGN_OFFSET."""
    out = skip(out, first)
    while first < end:
        offset = SIGN_OFFSET - ZERO
        left = bins
        while left:
            responses = skip(responses, 1)  # At first, past the extreme.
            out[0] = responses[0] + offset
            if steps:
                offset = SIGN_OFFSET - responses[0]
            out = skip(out, 1)
            left -= 1
        responses = skip(responses, slots - bins)
        first += bins


@micropython.viper
def movement(responses: ptr16, out: ptr16, first: int, end: int, slots: int, bins: int) -> None:
    """Of each sensor's first bins: the logs of their spread, their mean step and their largest."""
    out = skip(out, first)
    while first < end:
        start = responses
        mean = 0
        left = bins
        while left:
            responses = skip(responses, 1)  # At first, past the extreme.
            mean = responses[0] + mean
            left -= 1
        mean //= bins
        spread = steps = bins  # One level for each bin keeps the log of a flat curve steady.
        largest = 0
        responses = start
        before = responses[1]
        left = bins
        while left:
            responses = skip(responses, 1)
            size = responses[0] - mean
            spread = (size >> 16 | 1) * size + spread  # The first factor is its sign.
            size = responses[0] - before
            size = (size >> 16 | 1) * size
            steps = size + steps
            if largest - size >> 16:
                largest = size
            before = responses[0]
            left -= 1
        largest += 1
        # In place, since a call costs more than a log. It is straight between powers of two.
        left = 3
        while left:
            octave = 8 if spread >> 8 else 0
            while spread >> octave >> 1:
                octave += 1
            out[0] = (octave << LOG_BITS) + (spread << LOG_BITS >> octave) + SIGN_OFFSET
            out = skip(out, 1)
            spread = steps
            steps = largest
            left -= 1
        first += 3
        responses = skip(responses, slots - bins)


@micropython.viper
def squash(out: ptr16, table: ptr16, at: int, end: int, run: int) -> None:
    """Divide gathered values by the mean size of their run, unless `run` is 0, and level them off.

    The table has a centre and a spread for each. x / (|x| + spread) keeps one wild sensor from
    outweighing the others.
    """
    out = skip(out, at)
    table = skip(table, 2 * at)
    while at < end:
        left = run or end - at
        at += left
        size = 0
        if run:
            start = out
            for _ in range(run):
                value = out[0] - SIGN_OFFSET
                size = (value >> 16 | 1) * value + size  # The first factor is its sign.
                out = skip(out, 1)
            size = size // run + SIZE_FLOOR
            out = start
        while left:
            value = out[0] - SIGN_OFFSET
            if size:
                value = (value << SIZE_BITS) // size
            value = SIGN_OFFSET - table[0] + value
            if value < 0:
                out[0] = ZERO * table[1] // (table[1] - value)
            else:
                out[0] = TOP - (ZERO - 1) * table[1] // (table[1] + value)
            out = skip(out, 1)
            table = skip(table, 2)
            left -= 1


@micropython.viper
def measure(table: ptr16, x: ptr16, first: int, axes: int, stretches: int, end: int) -> None:
    """Lower each class's distance, which follows the axes x[first:], to its nearest prototype's.

    A prototype is its class, the scale of its distances, its centre, and
    the directions in which it is stretched.
    """
    point = skip(x, first)
    while end > 0:
        slot = axes + table[0]
        scale = table[1]
        table = skip(table, 2)
        centre = table
        x = point
        square = 0
        left = axes
        while left:
            square = (x[0] - table[0]) * (x[0] - table[0]) + square
            table = skip(table, 1)
            x = skip(x, 1)
            left -= 1
        x = point
        for _ in range(stretches):
            along = 0
            for axis in range(axes):
                along = (x[axis] - centre[axis]) * (table[0] - SIGN_OFFSET) + along
                table = skip(table, 1)
            along >>= STRETCH_BITS
            square -= along * along
        end -= 2 + axes + stretches * axes
        root = 0
        bit = ZERO >> 1
        while bit:
            along = root + bit
            if along * along <= square:
                root = along
            bit >>= 1
        root = root * scale >> SCALE_BITS
        if root < x[slot]:
            x[slot] = root


@micropython.viper
def compare(x: ptr16, first: int, classes: int) -> None:
    """After the distances x[first:], put each class's margin over its nearest rival, plus ZERO."""
    nearest = TOP
    second = TOP
    end = first + classes
    at = first
    while at < end:
        if x[at] < nearest:
            second = nearest
            nearest = x[at]
        elif x[at] < second:
            second = x[at]
        at += 1
    while first < end:
        rival = nearest
        if x[first] == nearest:
            rival = second
        x[first + classes] = ZERO + rival - x[first]
        first += 1
