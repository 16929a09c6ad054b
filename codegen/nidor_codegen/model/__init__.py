"""The model file: a trace definition and its optional sections, all in integers."""

import hashlib
import json
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, JsonValue, ValidationError, model_validator

from nidor_codegen.errors import NidorError, Option, require_known_version
from nidor_codegen.model.projection import require_width
from nidor_codegen.model.schema import Checked, Feature, Level, Name, first_problem, require
from nidor_codegen.model.sections import Compensation, Health, Map, Mixtures, Novelty, Target
from nidor_codegen.model.stage import Stage
from nidor_codegen.model.timing import Onset, TraceSpec

FORMAT_VERSION = 2
MAX_MODEL_BYTES = 50_000_000
MAX_CLASSES = 200
MAX_SENSORS = 2048
MAX_TARGETS = 64
_LEAST_ON_TIME_PCT = 80
RESERVED_LABELS = ("unknown", "fault")


class Model(Checked):
    format: Literal["nidor-model"] = "nidor-model"
    version: Literal[1, 2] = 2
    simulated: bool = False
    sensors: tuple[Name, ...] = Field(min_length=1, max_length=MAX_SENSORS)
    classes: tuple[Name, ...] = Field((), max_length=MAX_CLASSES)
    trace: TraceSpec
    training: dict[str, JsonValue] = Field(default_factory=dict)  # For people; no board reads it.
    # For each sensor of a steady model, the level that stands for its baseline.
    reference: tuple[Level, ...] | None = None
    onset: Onset | None = None
    compensation: Compensation | None = None
    stages: tuple[Stage, ...] = ()  # By bins filled. The last sees the whole exposure.
    map: Map | None = None
    health: Health | None = None
    novelty: Novelty | None = None
    targets: tuple[Target, ...] = Field((), max_length=MAX_TARGETS)
    mixtures: Mixtures | None = None
    # Each class's usual responses, which calibration aims at. No board needs them.
    signatures: tuple[tuple[Feature, ...], ...] = ()
    # How far below and above them each sensor read in the training groups, in levels.
    sensitivities: tuple[tuple[int, int], ...] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        for names in (self.sensors, self.classes):
            require(len(set(names)) == len(names), "a name is used twice")
        require(not set(self.labels) & set(RESERVED_LABELS), "unknown and fault are not classes")
        require(self.stages or (self.map and self.map.air_types), "it has no classifier or map")
        require(bool(self.stages) == bool(self.classes), "classes and stages go together")
        referred = len(self.reference or ()) == len(self.sensors) * self.trace.steady
        require(referred, "a steady model, and no other, has a reference for each sensor")
        require(len(self.stages) == 1 or not self.trace.steady, "a steady model has one stage")
        if self.stages:
            bins = [stage.bins for stage in self.stages]
            require(bins == sorted(set(bins)), "stages are out of order")
            require(bins[-1] == self.trace.bins, "the last stage must see every bin")
        for stage in self.stages:
            stage.require_fit(self.sensors, self.trace, len(self.classes))
        return self

    @model_validator(mode="after")
    def _check_sections(self) -> Self:
        sensors, classes = len(self.sensors), len(self.classes)
        if self.onset:
            self.onset.require_fit(sensors, self.trace)
        if self.compensation:
            lengths = {len(self.compensation.per_degree), len(self.compensation.per_gram)}
            require(lengths == {sensors}, "compensation must cover each sensor")
        if self.health:
            self.health.require_fit(sensors, 1 + self.trace.bins)
        widths = [len(signature) for signature in self.signatures]
        require(widths in ([], [self.responses] * classes), "each class needs a whole signature")
        require(len(self.sensitivities or ()) in (0, sensors), "each sensor needs a sensitivity")
        axes = 0
        if self.novelty:
            require(0 < len(self.novelty.gates) == len(self.stages), "each stage needs a gate")
            for gate, stage in zip(self.novelty.gates, self.stages, strict=True):
                gate.require_fit(sensors * stage.bins, classes)
                axes = len(gate.axes)
        if self.map:
            width = sensors if self.map.source == "levels" else self.responses
            require_width(self.map.inputs, width, "a map input")
            require(self.map.inputs or self.map.width <= axes, "the map lies on missing axes")
        require(self.novelty or not (self.targets or self.mixtures), "amounts need novelty's curve")
        for target in self.targets:
            require(len(target.rows) in (1, classes), "a target needs one row, or one a class")
            require(len(target.ranges or ()) in (0, classes), "a target needs a range a class")
            require_width(target.rows, sensors * self.trace.bins, "a target's row")
        if self.mixtures:
            inputs = self.responses if self.version > 1 else sensors * self.trace.bins
            self.mixtures.require_fit(inputs, classes)
        return self

    @property
    def responses(self) -> int:
        """How many responses a cycle has: for each sensor, its extreme and its bins."""
        return len(self.sensors) * (1 + self.trace.bins)

    @property
    def labels(self) -> tuple[str, ...]:
        """What a verdict can name: the classes, or the air types of a model without any."""
        return self.classes or (self.map.air_types if self.map else ())

    def trouble_with_no_valve(self) -> str | None:
        """Why a unit that must find the smells by itself may not name them."""
        if self.trace.steady or not self.stages:
            return None
        if not self.onset:
            return (
                "the model has not learned where its smells start, so it may call them unknown. "
                "Train it again."
            )
        if self.onset.on_time_pct < _LEAST_ON_TIME_PCT:
            return (
                f"only {self.onset.on_time_pct}% of the trained smells rise clearly at their mark, "
                "so the unit may miss them or call them unknown. Record stronger samples that "
                "start on the cue, or use a board with a valve."
            )
        if self.onset.one_strength:
            return (
                "the model knows each smell only at the strength that was recorded, so it will "
                "call most plumes unknown. Train it again on the same data, by the default method, "
                f"with {Option('mode', 'ambient')}."
            )
        return None

    def replace(self, **sections: Any) -> Self:
        """A checked copy with some sections changed."""
        kept = {name: getattr(self, name) for name in type(self).model_fields}
        return type(self)(**kept | sections)

    def to_json(self) -> str:
        """One line for each section, so that the head of the file can be read."""
        sections = self.model_dump(mode="json", exclude_none=True)
        # Free-form, so an editor's order of keys would otherwise change the hash.
        sections["training"] = json.loads(json.dumps(self.training, sort_keys=True))
        lines = (
            f'"{name}":' + json.dumps(section, ensure_ascii=False, separators=(",", ":"))
            for name, section in sections.items()
        )
        return "{\n" + ",\n".join(lines) + "\n}\n"

    @cached_property
    def hash(self) -> str:
        return hashlib.sha256(self.to_json().encode()).hexdigest()[:16]


def parse_model(content: bytes, origin: object = "The model") -> Model:
    advice = "Restore it from a copy, or make it again with nidor train."
    if not content.strip():
        raise NidorError(f"{origin} is empty.", advice)
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise NidorError(
            f"{origin} is damaged, or is not a model: it is not valid JSON ({error}).", advice
        ) from None
    if not isinstance(document, dict) or document.get("format") != "nidor-model":
        raise NidorError(f"{origin} is not a nidor model.", "Give a file made by nidor train.")
    version = document.get("version")
    require_known_version(version, FORMAT_VERSION, origin)
    try:
        return Model.model_validate(document | {"version": version})
    except ValidationError as error:
        raise NidorError(f"{origin} is damaged: {first_problem(error)}.", advice) from None


def load_model(path: Path | str) -> Model:
    path = Path(path)
    if not path.is_file():
        raise NidorError(f"There is no model file {path}.", "Make one with nidor train.")
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise NidorError(
            f"{path} is over the limit of {MAX_MODEL_BYTES // 10**6} MB for a model.",
            "Check that it is the file that nidor train wrote.",
        )
    return parse_model(path.read_bytes(), path)
