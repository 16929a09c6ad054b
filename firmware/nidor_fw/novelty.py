"""How far a smell lies from the trained ones, and whether its amounts lie among theirs."""

from nidor_fw.projection import SIGN_OFFSET
from nidor_fw.responses import ZERO
from nidor_fw.verdict import AT_LEAST, AT_MOST, NO_ESTIMATE
from nidor_fw.viper import const, micropython, ptr16, skip

# The curve that compresses a response has a knot every 8 up to 512, and every 256 from there.
FINE_BITS = const(3)
COARSE_BITS = const(8)
FINE_END = const(512)
FINE_KNOTS = const(64)
KNOTS = const(128)

WEIGHT_BITS = const(12)
MAX_WEIGHT = const(0xFFFF)
_MOST_GAP = const(4095)  # So that no term, and no sum that is followed further, passes 2**28.
SLOPE_BITS = const(8)
STRENGTH_SHIFT = const(2)  # A strength is the compressed mean size of the bins, cut to 12 bits.
MOST_PCT = const(0xFFFF)
RIVALLED = const(0x10000)


@micropython.viper
def compress(
    responses: ptr16, curve: ptr16, out: ptr16, sensors: int, slots: int, bins: int
) -> int:
    """Compress each sensor's first `bins` bins into `out`, and return their total size.

    The curve is nearly a logarithm, so that a weak smell keeps as much detail as a strong one.
    """
    total = 0
    knots = curve
    while sensors:
        left = bins
        while left:
            responses = skip(responses, 1)
            size = responses[0] - ZERO
            sign = size >> 16 | 1
            size *= sign
            total += size
            if size & -FINE_END:
                curve = skip(
                    knots, (size >> COARSE_BITS) + (FINE_KNOTS - (FINE_END >> COARSE_BITS))
                )
                size &= 255
            else:
                curve = skip(knots, size >> FINE_BITS)
                size = (size & 7) << (COARSE_BITS - FINE_BITS)
            out[0] = (((curve[1] - curve[0]) * size >> COARSE_BITS) + curve[0]) * sign + ZERO
            out = skip(out, 1)
            left -= 1
        responses = skip(responses, slots - bins)
        sensors -= 1
    return total


@micropython.viper
def strangeness(
    lines: ptr16, point: ptr16, named: int, classes: int, axes: int, strength: int
) -> int:
    """The distance from the class `named`, in percent of the limit for unknown. If `named` is
    `classes`, from the nearest.

    RIVALLED is added if another class, made weaker than it was ever trained, has a pattern at
    most a quarter farther. The forest has not seen that, and names a class that is itself weak.

    A class is a line. The table holds its usual strength, a weight for that and its weakest, and
    then for each axis its centre, how that moves with strength, and a weight.
    """
    least = bar = MOST_PCT << WEIGHT_BITS  # No sum need be followed past the bar.
    table = lines
    whole_point = point
    label = named
    rivals = False  # Whether the classes that remain are only that.
    for _ in range(classes):
        if label == classes:
            label = 0
        lines = skip(table, label * 3 * (1 + axes))
        label += 1
        if rivals and strength >= lines[2]:
            continue
        rise = strength - lines[0]
        along = (rise >> 30 | 1) * rise * lines[1]  # Its size: the first factor is its sign.
        total = 0
        point = whole_point
        left = axes
        while left:
            if total > bar:
                break
            lines = skip(lines, 3)
            gap = point[0] - lines[0] - ((lines[1] - SIGN_OFFSET) * rise >> SLOPE_BITS)
            gap *= gap >> 30 | 1
            total += (gap if gap < _MOST_GAP else _MOST_GAP) * lines[2]
            point = skip(point, 1)
            left -= 1
        if rivals:
            if total < bar:
                return least >> WEIGHT_BITS | RIVALLED
        elif total + along < least:
            least = bar = total + along
            if named < classes:
                rivals = True
                bar = total + (total >> 2)
        elif named < classes:
            break
    return least >> WEIGHT_BITS


@micropython.viper
def bound(estimates: ptr16, ranges: ptr16, count: int, strength: int) -> None:
    """Make a bound of each estimate that is out of range.

    At a strength out of range only a bound on that same side is believed.
    For each target, the table holds a nidor_codegen.model.sections.Range.
    """
    for target in range(count):
        if estimates[target] < ranges[0] and strength <= ranges[5]:
            estimates[target] = AT_MOST | ranges[2] >> 2
        elif estimates[target] > ranges[1] and strength >= ranges[4]:
            estimates[target] = AT_LEAST | ranges[3] >> 2
        elif strength < ranges[4] or strength > ranges[5]:
            estimates[target] = NO_ESTIMATE
        ranges = skip(ranges, 6)
