"""From a trace to the responses that a sound, freshly trained array would have given."""

from array import array

from nidor_fw.health import estimate, is_unresponsive, screen, shift
from nidor_fw.responses import ZERO, rescale, respond
from nidor_fw.verdict import SOUND, STUCK, UNRESPONSIVE
from nidor_fw.viper import const
from nidor_fw.votes import fill

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from nidor_fw.tables import Tables

SENSORS_PER_LOSS = const(4)  # One sensor in four may be estimated. With more dead, it is a fault.
MAX_PEERS = const(32)
_FILL_PASSES = const(3)  # Dead sensors may be each other's peers.


class Conditioner:
    def __init__(self, model: "Tables") -> None:
        self._model = model
        self._sensors = sensors = len(model.SENSORS)
        self.slots = slots = 1 + len(model.BIN_ENDS)
        self.responses = array("H", bytes(2 * sensors * slots))
        self.faults = bytearray(sensors)
        self.accused_quiet = False  # Whether a fault rests on what its peers expected.
        self.filled = False  # Whether estimates stand in for dead sensors.
        self.limit_pct = 100  # For unknown. It is wider after a correction or an estimate.
        self.correction: "Any" = None  # Set by nidor_fw.calibration.
        self.whole = True  # A trace that was cut short has no shape that training saw.
        self.patience = 0  # For nidor_fw.stillness. A lone recording is judged as it stands.
        self._climate_gains = array("H", self.responses if model.COMPENSATION else ())
        self._climate_known = False
        self._inputs = array("H", bytes(2 * MAX_PEERS))
        self._expected = array("H", bytes(2 * slots))
        if model.COMPENSATION:
            from nidor_fw.climate import absolute_humidity, gain

            self._absolute_humidity, self._gain = absolute_humidity, gain
        if model.SCATTERS:
            from nidor_fw.shape import Shapes

            self._shapes = Shapes(self.faults, slots - 1)
            self._least_scatter = min(model.SCATTERS)
        if model.LEASHES:
            from nidor_fw.stillness import excuse, follow, nothing_kept

            self._follow, self._excuse = follow, excuse
            self._held = bytearray(sensors)
            self._stayed = nothing_kept(sensors)

    def set_climate(self, temperature_cc: "int | None", humidity_cpct: "int | None") -> None:
        """In hundredths of a degree and of a percent. Call it outside an exposure."""
        compensation = self._model.COMPENSATION
        self._climate_known = False
        if not compensation or temperature_cc is None or humidity_cpct is None:
            return
        self._climate_known = True
        per_degree, per_gram = compensation.per_degree, compensation.per_gram
        warmer_cc = max(-4000, min(temperature_cc, 8500)) - compensation.temperature_cc
        humidity_cg_m3 = self._absolute_humidity(temperature_cc, humidity_cpct)
        damper_cg = humidity_cg_m3 - compensation.humidity_cg_m3
        for sensor in range(self._sensors):
            gain = self._gain(warmer_cc, damper_cg, per_degree[sensor], per_gram[sensor])
            for slot in range(self.slots):
                self._climate_gains[sensor * self.slots + slot] = gain

    def condition_early(self, trace: "array[int]", bins: int) -> bool:
        """Set `responses` for the first `bins` bins. False if a sensor may be broken."""
        if self._screen(trace, bins):
            return False
        self._scale(trace)
        if self.correction:
            self.correction.mix(self.responses)
        return True

    def condition(self, trace: "array[int]", trust_quiet: bool = False) -> bool:
        """Set `responses` and `faults` for a whole trace. False if too few sensors work."""
        self.accused_quiet = False
        suspects = self._screen(trace, self.slots - 1)
        if (
            self._model.SCATTERS
            and self.whole
            and self._shapes.measure(trace) > self._least_scatter
        ):
            suspects += self._shapes.screen(trace, self._model)
        if self._model.LEASHES:
            suspects = self._screen_stillness(trace)
        self._scale(trace)
        dead = self._confirm_faults(trust_quiet) if suspects else 0
        spare = self._sensors // SENSORS_PER_LOSS if dead and self._model.ESTIMATORS else 0
        if spare:
            self._fill(dead)
        self.filled = 0 < dead <= spare
        if self.correction:  # Last, or it would spread a dead sensor's readings.
            self.correction.mix(self.responses)
        return dead <= spare

    def guess(self, sensor: int, guess: int) -> None:
        """Set a dead sensor's responses to one of its estimator's guesses."""
        responses, estimator = self.responses, self._model.ESTIMATORS[sensor]
        estimate(responses, estimator, self._inputs, responses, sensor * self.slots)
        shift(responses, estimator.shifts, sensor, guess, self.slots)

    def _screen(self, trace: "array[int]", bins: int) -> int:
        limits = self._model.LIMITS
        return (
            screen(trace, limits, self.faults, self._sensors, self.slots + 1, bins) if limits else 0
        )

    def _screen_stillness(self, trace: "array[int]") -> int:
        self._excuse(self.faults, self._held, self.patience)
        return self._follow(
            trace, self._stayed, self._model.LEASHES, self.faults, self._sensors, self.slots + 1
        )

    def _scale(self, trace: "array[int]") -> None:
        responses = self.responses
        self.limit_pct = self.correction.limit_pct if self.correction else 100
        respond(responses, trace, self._sensors, self.slots)
        if self._climate_known and self._climate_gains:
            rescale(responses, self._climate_gains, self._sensors * self.slots)
        if self.correction:
            self.correction.scale(responses)

    def _confirm_faults(self, trust_quiet: bool) -> int:
        """Clear the sensors that had no reason to move, and count the rest."""
        faults, responses, estimators = self.faults, self.responses, self._model.ESTIMATORS
        size = still = broken = 0
        for sensor in range(self._sensors):
            fault = faults[sensor]
            if fault and fault != UNRESPONSIVE:
                still += fault == STUCK
                broken += 1
            else:
                size += abs(responses[sensor * self.slots] - ZERO)
        # In clean air a coarse converter reads one value, but hardly on every sensor at once.
        clean_air = size < self._model.FAINTEST_EXTREMES and still < self._sensors
        # A broken sensor's word on what its peers should have read is worth nothing.
        trust_quiet = trust_quiet or (broken > 0 and self._model.VERSION > 1)
        dead = 0
        for sensor in range(self._sensors):
            if not faults[sensor]:
                continue
            if faults[sensor] == UNRESPONSIVE:
                if (
                    clean_air
                    or trust_quiet
                    or not is_unresponsive(
                        responses, sensor, estimators[sensor], self._inputs, self._expected
                    )
                ):
                    faults[sensor] = SOUND
                else:
                    self.accused_quiet = True
            elif faults[sensor] == STUCK and clean_air:
                faults[sensor] = SOUND
            dead += faults[sensor] != SOUND
        if self.accused_quiet and self._model.VERSION > 1 and dead * SENSORS_PER_LOSS > len(faults):
            # So many quiet sensors more likely mean a strange smell, which novelty will refuse.
            for sensor in range(self._sensors):
                faults[sensor] = SOUND
            self.accused_quiet = False
            return 0
        return dead

    def _fill(self, dead: int) -> None:
        responses, slots, estimators = self.responses, self.slots, self._model.ESTIMATORS
        for sensor in range(self._sensors):
            if self.faults[sensor]:
                fill(responses, sensor * slots, (sensor + 1) * slots, ZERO)
                estimator = estimators[sensor]
                self.limit_pct = max(self.limit_pct, estimator.leeway_pct)
        for _ in range(1 if dead == 1 else _FILL_PASSES):
            for sensor in range(self._sensors):
                if self.faults[sensor]:
                    estimate(responses, estimators[sensor], self._inputs, responses, sensor * slots)
