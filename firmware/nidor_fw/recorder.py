"""What stands in for both the model and the nose of a unit that has no model."""

from array import array

from nidor_fw.verdict import (
    BEST,
    BMU,
    EARLY_LABEL,
    FIELDS,
    LABEL,
    MIXTURE,
    NO_BLEND,
    NO_CELL,
    STUCK,
    UNKNOWN,
)
from nidor_fw.viper import const

_RESPONSE_LEVELS = const(60)  # 2%


class Recorder:
    HASH = None
    CLASSES = TARGETS = TARGET_SCALES = STAGES = ()
    MAP_OF_LEVELS = False
    PEDESTAL = 0
    # The exhaust paper's cycle of five minutes, at 10 Hz.
    PERIOD_US = 100_000
    BASELINE_TICKS = 100
    BIN_ENDS = tuple(range(90, 901, 90))
    PURGE_S = 200
    ONSET = None

    def __init__(self, sensors: "tuple[str, ...]", signal: str) -> None:
        self.SENSORS = sensors
        self.SIGNAL = signal
        self.verdict = array("H", [0] * FIELDS)
        self.faults = bytearray(len(sensors))
        self.estimates = self.drift = array("H")

    def set_climate(self, temperature_cc: "int | None", humidity_cpct: "int | None") -> None:
        pass

    def begin(self) -> None:
        self.verdict[LABEL] = self.verdict[BEST] = self.verdict[EARLY_LABEL] = UNKNOWN
        self.verdict[BMU], self.verdict[MIXTURE] = NO_CELL, NO_BLEND

    def judge_early(self, trace: "array[int]", bins: int) -> bool:
        return False

    def judge(self, trace: "array[int]", whole: bool = True) -> None:
        """A sensor that gives one value while half of the array responds is stuck."""
        slots = len(trace) // len(self.faults)
        rows = [trace[at : at + slots] for at in range(0, len(trace), slots)]
        swings = [max(row) - min(row) for row in rows]
        smelled = 2 * sum(swing >= _RESPONSE_LEVELS for swing in swings) >= len(swings)
        for sensor, swing in enumerate(swings):
            self.faults[sensor] = STUCK * (smelled and not swing)
