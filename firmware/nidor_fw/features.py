"""What a stage's forest reads, all in fixed point and between 0 and 32767.

In order: the described bins; each sensor's MAX, mean and integral; the discriminant axes; each
class's distance; each class's margin. A stage with no discriminant has only the second of these.
"""

from nidor_fw.discriminant import AXIS_TOP, MOVEMENT, compare, gather, measure, movement, squash
from nidor_fw.projection import project
from nidor_fw.responses import TOP, ZERO
from nidor_fw.viper import const, micropython, ptr16, skip
from nidor_fw.votes import fill

TYPE_CHECKING = False
if TYPE_CHECKING:
    from nidor_fw.tables import Stage

PER_SENSOR = const(3)
SHARE_BITS = const(14)


@micropython.viper
def _summarise(
    responses: ptr16, shares: ptr16, out: ptr16, first: int, end: int, slots: int
) -> None:
    all_shares = shares
    while first < end:
        out[first] = responses[0]
        shares = all_shares
        mean = 0
        integral = 0
        left = slots - 1
        while left:
            mean = (responses[1] - ZERO) * shares[0] + mean
            integral = (responses[1] - ZERO) * shares[1] + integral
            responses = skip(responses, 1)
            shares = skip(shares, 2)
            left -= 1
        responses = skip(responses, 1)
        out[first + 1] = (mean >> SHARE_BITS) + ZERO
        out[first + 2] = (integral >> SHARE_BITS) + ZERO
        first += PER_SENSOR


@micropython.native  # Its frame is large, and that of bytecode would be sought on the heap.
def compute(responses: ptr16, sensors: int, slots: int, stage: "Stage", out: ptr16) -> None:
    """Fill `out` with a stage's features."""
    described, discriminant = stage.described, stage.discriminant
    first_axis = described + sensors * PER_SENSOR
    _summarise(responses, stage.shares, out, described, first_axis, slots)
    if not discriminant:
        return
    bins, scales = stage.bins, discriminant.scales
    for view in discriminant.views:
        first, end = view.first, view.end
        if view.source == MOVEMENT:
            movement(responses, out, first, end, slots, bins)
        else:
            gather(responses, out, first, end, slots, bins, view.source)
        squash(out, scales, first, end, view.run)
    axes, classes = discriminant.axes, discriminant.classes
    first_distance = first_axis + axes
    project(discriminant.rows, out, described, out, first_axis, first_distance, AXIS_TOP)
    fill(out, first_distance, first_distance + classes, TOP)
    stretches, words = discriminant.stretches, discriminant.prototype_words
    measure(discriminant.prototypes, out, first_axis, axes, stretches, words)
    compare(out, first_distance, classes)
