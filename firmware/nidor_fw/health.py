"""Finding broken sensors in a trace, and estimating what they would have read."""

from nidor_fw.projection import project
from nidor_fw.responses import TOP, ZERO
from nidor_fw.trace import BASELINE, EXTREME, FIRST_BIN
from nidor_fw.verdict import OPEN, SHORTED, SOUND, STUCK, UNRESPONSIVE
from nidor_fw.viper import const, micropython, ptr8, ptr16, skip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from nidor_fw.tables import Estimator

# A sensor's limits, as levels.
LOWEST_BASELINE = const(0)
HIGHEST_BASELINE = const(1)
LOWEST = const(2)
HIGHEST = const(3)
LOWEST_REST = const(4)  # Between these two a sound sensor has been seen to read one value only.
HIGHEST_REST = const(5)
QUIET = const(6)  # A smaller swing from the baseline is suspect.
LIMITS = const(7)
# The first four lie 3.5 octaves outside the training data. Sensors of one part differ about tenfold
# in clean air, and a second unit must not look broken.
LIMIT_MARGIN = const(7168)

# A suspect is unresponsive if it should have swung this many times as far. A sound sensor of a
# second unit can give a sixth of what its peers suggest.
SHORTFALL = const(8)


@micropython.viper
def screen(trace: ptr16, limits: ptr16, faults: ptr8, sensors: int, slots: int, bins: int) -> int:
    """Set each sensor's fault from its first `bins` bins, and count those that have one.

    UNRESPONSIVE is only a suspicion here, for `is_unresponsive` to settle.
    """
    count = 0
    whole = FIRST_BIN + bins == slots
    for sensor in range(sensors):
        baseline = trace[BASELINE]
        extreme = trace[EXTREME]
        trace = skip(trace, FIRST_BIN)
        low = high = trace[0]
        left = bins
        while left:
            if trace[0] > high:
                high = trace[0]
            elif trace[0] < low:
                low = trace[0]
            trace = skip(trace, 1)
            left -= 1
        swing = high - baseline if high - baseline > baseline - low else baseline - low
        if whole:  # The extreme is final only when the last bin is.
            low = extreme if extreme < low else low
            high = extreme if extreme > high else high
        fault = SOUND
        if baseline < limits[LOWEST_BASELINE] or low < limits[LOWEST]:
            fault = OPEN
        elif baseline > limits[HIGHEST_BASELINE] or high > limits[HIGHEST]:
            fault = SHORTED
        elif (
            low == high
            and (bins > 1 or low == baseline)
            and (low < limits[LOWEST_REST] or low > limits[HIGHEST_REST])
        ):
            fault = STUCK
        elif swing < limits[QUIET] and whole:  # Any sensor starts quietly.
            fault = UNRESPONSIVE
        faults[sensor] = fault
        if fault:
            count += 1
        trace = skip(trace, slots - FIRST_BIN - bins)
        limits = skip(limits, LIMITS)
    return count


@micropython.viper
def _pick(peers: ptr16, inputs: ptr16, responses: ptr16, count: int) -> None:
    for index in range(count):
        inputs[index] = responses[peers[index]]


@micropython.viper
def _swing(responses: ptr16, at: int, end: int) -> int:
    swing = 0
    while at < end:
        size = responses[at] - ZERO if responses[at] > ZERO else ZERO - responses[at]
        if size > swing:
            swing = size
        at += 1
    return swing


@micropython.viper
def shift(responses: ptr16, shifts: ptr16, sensor: int, guess: int, slots: int) -> None:
    """Add one row of `shifts`, in which ZERO is no change, to a sensor's responses."""
    for slot in range(slots):
        at = sensor * slots + slot
        response = responses[at] + shifts[guess * slots + slot] - ZERO
        responses[at] = 0 if response < 0 else TOP if response > TOP else response


def estimate(
    responses: ptr16, estimator: "Estimator", inputs: ptr16, out: ptr16, first: int
) -> None:
    """Write one sensor's responses, as its peers suggest them, to `out` from `first` on."""
    width = estimator.width
    _pick(estimator.peers, inputs, responses, width)
    project(estimator.rows, inputs, width, out, first, first + estimator.slots, TOP)


def is_unresponsive(
    responses: ptr16, sensor: int, estimator: "Estimator", inputs: ptr16, expected: ptr16
) -> bool:
    """Whether a quiet sensor's peers say that it should have responded."""
    estimate(responses, estimator, inputs, expected, 0)
    slots = estimator.slots
    swing = _swing(responses, sensor * slots + 1, (sensor + 1) * slots)
    return _swing(expected, 1, slots) > SHORTFALL * swing + estimator.slack
