"""The C library's test vectors: made-up readings, and a checksum of all that follows from them.

The host runs this very code for the right answer. It is in the translator's subset.
"""

from array import array

from nidor_codegen.emit.c.feeder import Feeder
from nidor_fw.cycle import READY, VERDICT
from nidor_fw.health import HIGHEST_BASELINE, LIMITS, LOWEST_BASELINE
from nidor_fw.tables import Tables
from nidor_fw.trace import LEVELS_PER_OCTAVE

_SMELLS = 3  # The nose finds the first by itself, and the others are marked.
_PRIME = 16_777_213  # Under 2**24, so that a step of the checksum fits 31 bits.
_USUAL_LEVEL = 32_000
_LEAST_REST = 1000  # In a reading's own unit: enough for swings to be smooth.
_MOST_REST = 1_000_000
_ONE = 256  # Swings are in these parts of the reading at rest.


def _rest_reading(model: Tables, sensor: int) -> int:
    """About what the sensor read in training, or every verdict would be a fault."""
    limits = model.LIMITS[sensor * LIMITS :]
    level = (limits[LOWEST_BASELINE] + limits[HIGHEST_BASELINE]) / 2 if limits else _USUAL_LEVEL
    signal = 2 ** ((model.REFERENCE[sensor] if model.REFERENCE else level) / LEVELS_PER_OCTAVE)
    readings = {"conductance": 1e9 / signal, "voltage": signal, "count": signal / 256}
    return round(min(max(readings[model.SIGNAL], _LEAST_REST), _MOST_REST))


class SelfTest:
    def __init__(self, model: Tables) -> None:
        self.feeder = Feeder(model)
        self._model = model
        self._sensors = sensors = len(model.SENSORS)
        self._rests = array("i", [_rest_reading(model, sensor) for sensor in range(sensors)])
        self._direction = -1 if model.SIGNAL == "conductance" else 1
        self._swings = array("H", [0] * sensors)
        self._readings = array("i", [0] * sensors)
        self._random = 1
        self._checksum = 0

    def run(self) -> int:
        """Feed a nose that has just been built: a warm-up, and then smells."""
        feeder, ticks = self.feeder, self._model.BIN_ENDS[-1]
        while self._tick(0) != READY:
            pass
        for _ in range(_SMELLS):
            for sensor in range(self._sensors):
                self._swings[sensor] = 20 + self._below(150)
            feeder.loop.cycle.nose.set_climate(self._random % 3500, 2000 + self._random % 6000)
            for _ in range(self._model.BASELINE_TICKS):
                self._tick(0)
            feeder.mark_onset()
            for tick in range(2 * ticks):
                if self._tick(min(_ONE, 4 * _ONE * tick // ticks)) == VERDICT:
                    break
            feeder.use_marks(True)
        return self._checksum

    def _below(self, limit: int) -> int:
        self._random = self._random * 75 % 65537
        return self._random % limit

    def _tick(self, risen: int) -> int:
        for sensor in range(self._sensors):
            rest = self._rests[sensor]
            noise = self._below(rest // 500 + 1)
            swing = rest * (self._swings[sensor] * risen // _ONE) // _ONE
            self._readings[sensor] = rest + self._direction * swing + noise
        news = self.feeder.feed(self._readings)
        if news:
            cycle = self.feeder.loop.cycle
            self._note(news)
            self._note_all(cycle.trace.values, len(cycle.trace.values))
            self._note_all(cycle.nose.verdict, len(cycle.nose.verdict))
            self._note_all(cycle.nose.features, len(cycle.nose.features))
            self._note_all(cycle.nose.estimates, len(cycle.nose.estimates))
            for sensor in range(self._sensors):
                self._note(self.feeder.fault(sensor))
        return news

    def _note_all(self, words: "array[int]", count: int) -> None:
        for at in range(count):
            self._note(words[at])

    def _note(self, word: int) -> None:
        self._checksum = (self._checksum * 31 + word) % _PRIME
