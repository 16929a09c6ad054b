"""What the C library puts before the firmware's loop, in place of a unit's converters and valve.

It is written in the translator's subset, and runs on CPython too.
"""

from array import array

from nidor_fw.cycle import AIR, NOTHING, VERDICT
from nidor_fw.despike import LEAD_TICKS, despike
from nidor_fw.levels import HIGH_RAIL, LOW_RAIL, log_table, to_levels
from nidor_fw.loop import Loop
from nidor_fw.tables import Tables
from nidor_fw.trace import LEVELS_PER_OCTAVE
from nidor_fw.verdict import BMU, EARLY_BINS, EARLY_LABEL, FAULT, LABEL, NO_CELL

_PLAN_WORDS = 6  # Those of nidor_fw.levels.
_MOST_SIGNAL = 0x3FFFFFFF
_PLAIN_OFFSET = 26 * 4 * LEVELS_PER_OCTAVE + 2  # With it, a plan gives the level of its signal.
_ONE_OHM_LEVEL = 61230  # That of 1e9 nanosiemens.
_COUNT_PARTS = 256  # A count's signal is in these.

# A circuit's readings are scaled up to this, which leaves room for a supply far above their top.
MOST_TOP = 1 << 24
MOST_UV = 100_000_000
MOST_OVER_TOP = 30
LEAST_LOAD_OHM = 100
MOST_LOAD_OHM = 10_000_000


class Converter:
    """From readings to levels. The firmware plans that with floats, and this with integers."""

    def __init__(self, model: Tables) -> None:
        sensors = self._sensors = len(model.SENSORS)
        self._is_conductance = model.SIGNAL == "conductance"
        self._is_count = model.SIGNAL == "count"
        self._pedestal = model.PEDESTAL
        parts = _COUNT_PARTS if self._is_count else 1
        self._lift, rest = divmod(model.PEDESTAL, parts)
        self._table = log_table()
        self._plain_plan = array("I", [0, _MOST_SIGNAL, 1, 0, _PLAIN_OFFSET, 0])
        self._plans = array(
            "I", [0, _MOST_SIGNAL // parts, parts, rest, _PLAIN_OFFSET, 0] * sensors
        )
        self._has_circuit = bytearray(sensors)
        self._readings = array("I", [0] * sensors)
        self.levels = array("H", [0] * sensors)

    def set_circuit(
        self, sensor: int, floor: int, top: int, top_uv: int, supply_uv: int, load_ohm: int
    ) -> bool:
        """False, and nothing changes, if the figures that this model needs make no circuit."""
        if not (0 <= sensor < self._sensors and 0 <= floor < top <= MOST_TOP):
            return False
        scale = MOST_TOP // top
        pedestal = supply = 0
        if self._is_count:
            if top > (_MOST_SIGNAL - self._pedestal) // _COUNT_PARTS:
                return False
            scale, pedestal, offset = _COUNT_PARTS, self._pedestal, _PLAIN_OFFSET
        elif not 0 < top_uv <= MOST_UV:
            return False
        elif self._is_conductance:
            if not 0 < supply_uv <= MOST_UV or supply_uv // top_uv >= MOST_OVER_TOP:
                return False
            if not LEAST_LOAD_OHM <= load_ohm <= MOST_LOAD_OHM:
                return False
            supply = _share(top * scale, supply_uv, top_uv)
            offset = 4 * (_ONE_OHM_LEVEL - self._level_of(load_ohm)) + 2
            # As on a unit: under 2 nS is open, and within 2% of the supply is shorted.
            floor = max(floor, _share(supply, load_ohm // 10, 50_000_000) // scale)
            top = min(top, (supply - supply // 50) // scale)
        else:
            if self._pedestal // top_uv >= MOST_OVER_TOP:
                return False
            pedestal = _share(top * scale, self._pedestal, top_uv)
            offset = _PLAIN_OFFSET + 4 * self._level_of(top_uv)
            offset -= 4 * self._level_of(top * scale)
        plans, at = self._plans, sensor * _PLAN_WORDS
        plans[at], plans[at + 1], plans[at + 2] = floor, top, scale
        plans[at + 3], plans[at + 4], plans[at + 5] = pedestal, offset, supply
        self._has_circuit[sensor] = True
        return True

    def convert(self, readings: "array[int]") -> None:
        """Set `levels`. A sensor with no circuit is read in ohms, microvolts or counts."""
        for sensor in range(self._sensors):
            # The pedestal comes first, since it may be there to lift a negative reading.
            lift = 0 if self._has_circuit[sensor] else self._lift
            self._readings[sensor] = max(-lift, min(readings[sensor], _MOST_SIGNAL - lift)) + lift
        to_levels(self._readings, self.levels, self._plans, self._table, self._sensors)
        for sensor in range(self._sensors):
            if self._is_conductance and not self._has_circuit[sensor]:
                level = max(_ONE_OHM_LEVEL - self.levels[sensor], LOW_RAIL)
                ohms = readings[sensor]
                self.levels[sensor] = level if ohms > 0 else LOW_RAIL if ohms else HIGH_RAIL

    def _level_of(self, signal: int) -> int:
        self._readings[0] = signal
        to_levels(self._readings, self.levels, self._plain_plan, self._table, 1)
        return self.levels[0]


def _share(amount: int, part: int, whole: int) -> int:
    """amount * part // whole, by long multiplication, since the product may need 60 bits."""
    share = rest = 0
    for bit in range(29, -1, -1):
        is_set = amount >> bit & 1
        rest = 2 * rest + is_set * (part % whole)
        share = 2 * share + is_set * (part // whole) + rest // whole
        rest %= whole
    return share


class Feeder:
    def __init__(self, model: Tables) -> None:
        self.loop = Loop(model, has_valve=False)
        self.converter = Converter(model)
        self._model = model
        self._sensors = len(model.SENSORS)
        self._history = array("H", [0] * (self._sensors * LEAD_TICKS))
        self._levels = array("H", [0] * self._sensors)
        self._lead_ticks = LEAD_TICKS
        self._is_replay = False

    def use_marks(self, marked: bool) -> None:
        self.loop.has_valve = marked

    def feed(self, readings: "array[int]") -> int:
        self.converter.convert(readings)
        return self.feed_levels(self.converter.levels)

    def feed_levels(self, raw: "array[int]") -> int:
        """Take one tick, and give the news of nidor_fw.cycle; but never AIR."""
        loop, levels = self.loop, self._levels
        despike(self._history, raw, levels, self._sensors)
        if self._lead_ticks:
            self._lead_ticks -= 1
            return NOTHING
        if self._is_replay:
            return loop.cycle.feed(levels)
        if self._awaits_mark():
            loop.window.add(levels)
            if loop.window.ticks >= self._model.BASELINE_TICKS:
                loop.window.close()
                loop.window.clear()
            return NOTHING
        news = loop.feed(levels)
        return self._air_verdict() if news == AIR else news

    def mark_onset(self) -> bool:
        """The baseline is the run of air in progress, or the one before if it has hardly begun."""
        if not self._awaits_mark():
            return False
        window, cycle = self.loop.window, self.loop.cycle
        if 2 * window.ticks >= self._model.BASELINE_TICKS:
            window.close()
        window.clear()
        cycle.trace.clear()
        cycle.trace.add_baseline(window.means)
        cycle.trace.start_exposure()
        cycle.expose()
        return True

    def start_replay(self) -> None:
        """Take the next ticks as one recording: the spike filter's lead, baseline and exposure."""
        self._is_replay = True
        self._lead_ticks = LEAD_TICKS
        self.loop.cycle.start()

    def fault(self, sensor: int) -> int:
        if self._is_replay:
            return self.loop.cycle.nose.faults[sensor]
        return self.loop.watch.faults[sensor]

    def _awaits_mark(self) -> bool:
        loop = self.loop
        is_timed = loop.has_valve and self._model.BASELINE_TICKS > 0 and not self._is_replay
        return is_timed and loop.warm and not loop.cycle.exposing

    def _air_verdict(self) -> int:
        """To a map of levels, each window of air is a verdict."""
        if not self._model.MAP_OF_LEVELS:
            return NOTHING
        verdict = self.loop.cycle.nose.verdict
        verdict[EARLY_LABEL] = verdict[LABEL]
        verdict[EARLY_BINS] = len(self._model.BIN_ENDS)
        if verdict[LABEL] == FAULT:
            verdict[BMU] = NO_CELL
        return VERDICT
