"""Correcting drift, a replaced sensor or a second unit from a few reference exposures."""

import json
import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator

from nidor import progress
from nidor.core.arrays import Flags, Floats, Integers
from nidor.core.errors import NidorError
from nidor.core.wording import some
from nidor.data.recording import Dataset
from nidor.signal.ambient import airs_of, cut
from nidor.signal.compression import compressed
from nidor.signal.features import inputs_of
from nidor.signal.projection import project
from nidor.signal.readings import is_cut_short
from nidor.signal.responses import Responses, responses_of
from nidor.signal.traces import Traces, traces_of
from nidor.signal.verdicts import verdicts_of
from nidor.training.robustness.sensitivity import sensitivity
from nidor.training.robustness.transfer import (
    NOISE_LEVELS,
    UNKNOWN,
    Fit,
    Transfer,
    View,
    fit_gains,
    fit_offsets,
    fit_transfer,
)
from nidor_codegen.errors import require_known_version
from nidor_codegen.model import Model
from nidor_codegen.model.schema import Checked, Level, Name, first_problem, require
from nidor_codegen.model.timing import TraceSpec
from nidor_fw import calibration as firmware
from nidor_fw.discriminant import AXIS_TOP
from nidor_fw.responses import GAIN_BITS, TOP, ZERO
from nidor_fw.som import INPUT_TOP
from nidor_fw.trace import FIRST_BIN

MIN_REFERENCES = 2
MAX_REFERENCES = 200  # The latest are used. A board stores them, at about 500 bytes each.
MAX_FILE_BYTES = 50_000_000
MOST_GAIN = 7.9
SENSORS_PER_WEAK = 8
_FAULT = UNKNOWN - 1
_fit_capped: Fit = partial(fit_gains, most_gain=MOST_GAIN)
_FOR_THE_HOST = {"sensors", "trace", "references", "trained"}


class Reference(Checked):
    name: str
    label: Name
    temperature_c: float | None
    humidity_pct: float | None
    levels: tuple[Level, ...]


class Trained(Checked):
    """The training data of the model that the references were first given for."""

    groups: tuple[str, ...]
    spans: tuple[tuple[int, int], ...]  # Of each sensor's sensitivity, from the references'.


class Calibration(Checked):
    format: Literal["nidor-calibration"] = "nidor-calibration"
    version: Literal[1, 2] = 2
    model: str  # The hash of the model that the gains were fitted to.
    gains: tuple[Annotated[int, Field(ge=0, le=firmware.MAX_GAIN)], ...]
    mixing: tuple[Annotated[int, Field(ge=0, le=2 * firmware.MIX_ZERO)], ...] = ()
    # What the mixing measures each response against. Version 1 has neither.
    usual: tuple[Annotated[int, Field(ge=1, le=0xFFFF)], ...] | None = None
    knee: Annotated[int, Field(ge=1, le=ZERO)] | None = None
    offsets: tuple[Annotated[int, Field(ge=-TOP, le=TOP)], ...] | None = None  # Of a steady model.
    limit_pct: Annotated[int, Field(ge=100, le=1000)] | None = None  # For unknown.
    sensors: tuple[Name, ...] = Field(min_length=1)
    trace: TraceSpec
    references: tuple[Reference, ...] = Field(min_length=1)
    trained: Trained | None = None  # Version 1 has none.

    @model_validator(mode="after")
    def _check(self) -> Self:
        sensors, slots = len(self.sensors), FIRST_BIN + self.trace.bins
        corrected, rest = divmod(len(self.gains), slots - 1)
        require(corrected and not rest, "there must be a gain for each response")
        require(len(self.mixing) in (0, corrected * len(self.gains)), "the mixing is incomplete")
        measured = self.version > 1 and bool(self.mixing)
        require(len(self.usual or ()) == measured * len(self.gains), "the usual sizes are wrong")
        require(len(self.offsets or ()) in (0, corrected), "each sensor needs an offset")
        sizes = {len(reference.levels) for reference in self.references}
        require(sizes == {sensors * slots}, "a reference is incomplete")
        require(not self.trained or len(self.trained.spans) == sensors, "a span is missing")
        return self

    def board_line(self) -> bytes:
        return self.model_dump_json(exclude=_FOR_THE_HOST, exclude_none=True).encode() + b"\n"

    def to_bytes(self) -> bytes:
        rest = self.model_dump_json(include=_FOR_THE_HOST)
        return self.board_line() + rest.encode() + b"\n"

    def traces(self) -> Traces:
        def column(name: str, dtype: type) -> np.ndarray:
            return np.array([getattr(reference, name) for reference in self.references], dtype)

        count = len(self.references)
        return Traces(
            spec=self.trace,
            sensors=self.sensors,
            levels=column("levels", np.uint16).reshape(count, len(self.sensors), -1),
            names=column("name", str),
            labels=column("label", str),
            groups=np.full(count, ""),
            temperature_c=column("temperature_c", float),
            humidity_pct=column("humidity_pct", float),
        )


def parse_calibration(content: bytes, origin: object = "The calibration") -> Calibration:
    advice = "Make it again with nidor calibrate."
    try:
        first, second = map(json.loads, filter(bytes.strip, content.splitlines()))
        document = first | second
        version = document["version"]
    except (ValueError, TypeError, KeyError, RecursionError):
        raise NidorError(f"{origin} is damaged, or is not a calibration.", advice) from None
    require_known_version(version, firmware.VERSION, origin)
    try:
        return Calibration.model_validate(document)
    except ValidationError as error:
        raise NidorError(f"{origin} is damaged: {first_problem(error)}.", advice) from None


def load_calibration(path: Path) -> Calibration:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise NidorError(
            f"{path} is too large to be a calibration.", "Give the file from nidor calibrate."
        )
    return parse_calibration(path.read_bytes(), path)


def require_classes(model: Model) -> None:
    if not model.signatures:
        raise NidorError(
            "This model has no classes, so there is nothing to calibrate against.",
            "Give a model made by nidor train.",
        )


def _as_found(model: Model, traces: Traces) -> Traces:
    """As a unit with no valve cuts them. What it would not notice, as a blank, keeps its marks."""
    levels = traces.levels.copy()
    for cycle, air in enumerate(airs_of(traces)):
        if model.onset and (found := cut(air, model.trace, model.onset)) and found.whole:
            levels[cycle] = found.levels
    return replace(traces, levels=levels)


def usable(model: Model, references: Dataset | Traces, has_valve: bool = True) -> Traces:
    require_classes(model)
    if isinstance(references, Dataset):
        whole = np.array([not is_cut_short(r, model.trace) for r in references.recordings])
        references = traces_of(references, model.trace, model.sensors, not has_valve).take(whole)
        references = references if has_valve else _as_found(model, references)
    timing = ("signal", "pedestal", "period_us", "bin_ends")
    if not set(model.sensors) <= set(references.sensors) or any(
        getattr(references.spec, name) != getattr(model.trace, name) for name in timing
    ):
        raise NidorError(
            "The reference exposures have other sensors or another timing than this model.",
            "Record new ones and run nidor calibrate.",
        )
    known = references.take(np.isin(references.labels, model.classes)).of_sensors(model.sensors)
    if len(known) < MIN_REFERENCES:
        raise NidorError(
            f"Calibration needs at least {MIN_REFERENCES} whole exposures of the model's classes "
            f"({some(model.classes, 20)}), and found {len(known)}. The references' labels are "
            f"{some(sorted(set(references.labels) - {''}), 20) or 'missing'}.",
            "Label them as the classes are, or record two of each.",
        )
    return known.take(slice(-MAX_REFERENCES, None))


def _beyond_mending(model: Model, seen: Floats, wanted: Floats) -> np.ndarray:
    """The sensors that are dead or respond the wrong way. Only a large array can spare some."""
    expected = (wanted * wanted).sum(axis=(0, 2))
    share = (seen * wanted).sum(axis=(0, 2)) / (expected + 1)
    matters = expected > wanted[:, 0].size * (10 * NOISE_LEVELS) ** 2
    if not matters.any():
        raise NidorError("The references are all clean air.", "Record two of each trained smell.")
    weak = np.flatnonzero(matters & (share < 1 / MOST_GAIN))
    if len(weak) > len(model.sensors) // SENSORS_PER_WEAK:
        names = ", ".join(model.sensors[sensor] for sensor in weak)
        raise NidorError(
            f"{names} hardly responded to the references, or responded the wrong way.",
            "Check their labels and the wiring (nidor doctor), then record them again.",
        )
    return weak


def _fit_sound(weak: Integers, seen: Floats, wanted: Floats, classes: Integers) -> Transfer:
    """The `weak` sensors are left as they are."""
    wanted = wanted.copy()
    wanted[:, weak] = seen[:, weak]
    return _fit_capped(seen, wanted, classes)


def _integers(values: Floats) -> list[int]:
    return np.rint(values).astype(int).ravel().tolist()


def _views(model: Model) -> list[View]:
    """Where responses lie on the axes that decide `unknown`, and on those that decide the class."""
    bins, novelty, discriminant = model.trace.bins, model.novelty, model.stages[-1].discriminant

    def on_board(changes: Floats) -> Responses:
        return np.rint(changes + ZERO).clip(0, TOP).astype(np.int32)

    def to_novelty(changes: Floats) -> Floats:
        if not novelty:
            return changes.reshape(len(changes), -1)
        inputs = compressed(on_board(changes), novelty.curve, bins)
        return project(novelty.gates[-1].axes, inputs, INPUT_TOP).astype(float)

    if not discriminant:
        return [to_novelty]

    def to_classifier(changes: Floats) -> Floats:
        inputs = inputs_of(on_board(changes), bins, discriminant)
        return project(discriminant.axes, inputs, AXIS_TOP).astype(float)

    return [to_novelty, to_classifier]


def compared(model: Model, traces: Traces) -> tuple[Floats, Floats, Integers]:
    """The signed responses of `traces`, those of the model's classes, and the class of each."""
    seen = responses_of(traces.read_by(model), model.compensation) - float(ZERO)
    classes = np.array([model.classes.index(label) for label in traces.labels])
    return seen, np.reshape(model.signatures, (-1, *seen.shape[1:])) - float(ZERO), classes


def calibrate(model: Model, references: Dataset | Traces) -> Calibration:
    """Fit the correction that takes labelled references to their classes' usual responses."""
    traces = usable(model, references)
    seen, signatures, classes = compared(model, traces)
    fit: Fit = fit_offsets
    if not model.trace.steady:
        fit = partial(_fit_sound, _beyond_mending(model, seen, signatures[classes]))

    def judge(transfer: Transfer, rows: Flags) -> Integers:
        line = _stored(model, traces.take(rows), transfer).board_line()
        with progress.shown_by(None):
            labels = [verdict.label for verdict in verdicts_of(model, traces.take(rows), line)]
        return np.array(
            [numbers.get(label, UNKNOWN if label == "unknown" else _FAULT) for label in labels]
        )

    numbers = {label: number for number, label in enumerate(model.classes)}
    transfer = fit_transfer(seen, signatures, classes, _views(model), judge, fit)
    return _stored(model, traces, transfer)


def gains_alone(model: Model, traces: Traces) -> Calibration:
    """The whole correction but for the mixing, which alone can make classes change places."""
    seen, signatures, classes = compared(model, traces)
    fitted = (fit_offsets if model.trace.steady else _fit_capped)(
        seen, signatures[classes], classes
    )
    return _stored(model, traces, replace(fitted, mixing=None))


def _trained(model: Model, traces: Traces) -> Trained:
    seen, signatures, classes = compared(model, traces)
    own = sensitivity(seen, signatures[classes], model.trace.steady)
    spans = np.array(model.sensitivities or [(0, 0)]) - own[:, None]
    groups = model.training.get("groups")
    return Trained(
        groups=tuple(map(str, groups)) if isinstance(groups, list) else (),
        spans=np.rint(spans).astype(int).tolist(),
    )


def _stored(model: Model, traces: Traces, transfer: Transfer) -> Calibration:
    extras: dict[str, Any] = {}
    if transfer.mixing is not None:
        # The board reads the weights by receiving sensor, then slot, then giving sensor.
        weights = transfer.mixing.transpose(2, 0, 1) * 2**firmware.MIX_BITS + firmware.MIX_ZERO
        usual = _integers(transfer.usual.clip(1, 0xFFFF))
        extras = {"mixing": _integers(weights), "usual": usual, "knee": transfer.knee}
    if transfer.offsets is not None:
        extras["offsets"] = _integers(transfer.offsets)
    return Calibration(
        model=model.hash,
        gains=_integers(transfer.gains * 2**GAIN_BITS),
        **extras,
        # A correction takes in the references' own day, so a later cycle strays by that day's too.
        limit_pct=round(100 * math.hypot(1, transfer.share)),
        sensors=model.sensors,
        trace=model.trace,
        trained=_trained(model, traces),
        references=tuple(
            Reference(
                name=name,
                label=label,
                temperature_c=None if np.isnan(celsius) else celsius,
                humidity_pct=None if np.isnan(humidity) else humidity,
                levels=levels.ravel().tolist(),
            )
            for name, label, celsius, humidity, levels in zip(
                traces.names,
                traces.labels,
                traces.temperature_c,
                traces.humidity_pct,
                traces.levels,
                strict=True,
            )
        ),
    )
