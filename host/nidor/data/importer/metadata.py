"""What a table says of each recording besides its readings: label, group, climate and targets."""

from typing import TypedDict

import numpy as np

from nidor.core.errors import NidorError
from nidor.core.wording import some
from nidor.data.columns import key_of, words_of
from nidor.data.importer.marks import Coded, banners_of, coded, is_clean_air
from nidor.data.importer.options import ImportOptions
from nidor.data.importer.sensors import Sensors
from nidor.data.roles import Role, names_a_part
from nidor.data.table import Table

_NOT_THE_AIR = {"heater", "sensor", "dew", "cpu", "chip", "ah", "abs", "absolute"}
_CLIMATE_RANGE: dict[Role, tuple[float, float]] = {"temperature": (-60, 100), "humidity": (0, 105)}


class RecordingMetadata(TypedDict):
    label: str | None
    group: str | None
    temperature_c: float | None
    humidity_pct: float | None
    targets: dict[str, float]


class Metadata:
    def __init__(self, table: Table, sensors: Sensors, options: ImportOptions) -> None:
        self._table, self._strict = table, options.strict
        self.columns: list[str] = []  # Those that it draws on.
        self.notes: list[str] = []
        self.sources: dict[str, str] = {}
        self.labels = self._words("label", options.label_column)
        groups = self._words("group", options.group_column)
        self._groups = groups.filled() if groups else None
        self._temperature_c = self._climate("temperature")
        self._humidity_pct = self._climate("humidity")
        # A sketch's `MQ2 (ppm)` is worked out from the sensor, and so is no truth to learn.
        amounts = [
            name
            for name, reason in sensors.rejected.items()
            if reason in ("in ppm", "in ppb") and not names_a_part(name)
        ]
        self.targets = {name: table.numbers(name) for name in table.with_role("target") + amounts}
        self.columns += self.targets
        self._stated = [] if self.labels else [b for b in banners_of(table) if b.label]
        self._stated_rows = np.array([banner.row for banner in self._stated])
        if self._stated:
            self.sources["labels"] = "banners"

    def of(self, rows: np.ndarray, onset: int, end: int) -> RecordingMetadata:
        exposure = rows[onset:end]
        label = self._only(self.labels, "label", exposure, rows)
        if above := int(np.searchsorted(self._stated_rows, exposure[0], "right")):
            label = self._stated[above - 1].label
        temperature_c, humidity_pct = self.climate(rows[:end])
        return {
            "label": label,
            "group": self._only(self._groups, "group", exposure, rows),
            "temperature_c": temperature_c,
            "humidity_pct": humidity_pct,
            "targets": {
                name[len("target_") :] if self._table.roles[name] == "target" else name: amount
                for name, column in self.targets.items()
                if (amount := _mean(column, exposure)) is not None
            },
        }

    def climate(self, rows: np.ndarray) -> tuple[float | None, float | None]:
        return _mean(self._temperature_c, rows), _mean(self._humidity_pct, rows)

    def _words(self, role: Role, stated: str | None) -> Coded | None:
        """Of several columns that could serve, the one named just that, or else the first."""
        names = [self._table.column(stated)] if stated else self._table.with_role(role)
        name = min(names, key=lambda n: (key_of(n) != role, key_of(n) != "class"), default=None)
        self.sources[f"{role}s"] = self._table.title(name) if name else ""
        if name is None:
            return None
        self.columns.append(name)
        return coded(self._table, name)

    def _climate(self, role: Role) -> np.ndarray | None:
        low, high = _CLIMATE_RANGE[role]
        for name in self._table.with_role(role):
            words, values = words_of(name), self._table.numbers(name)
            unit = self._table.units.get(name) or "".join(words[-1:]).removeprefix("temp").upper()
            if role == "temperature" and unit in ("F", "K"):
                values = (values - 32) / 1.8 if unit == "F" else values - 273.15
            usual = _mean(values, slice(None, None, 1 + len(values) // 1000))
            if usual is not None and low <= usual <= high and not _NOT_THE_AIR.intersection(words):
                self.columns.append(name)
                return values
        return None

    def _only(
        self, column: Coded | None, what: str, exposure: np.ndarray, rows: np.ndarray
    ) -> str | None:
        """The one value that a column has during an exposure."""
        if column is None:
            return None
        codes = column.codes[exposure]
        if codes[0] >= 0 and np.all(codes == codes[0]):
            return column.words[codes[0]]
        words = [column.words[code] for code in np.unique(codes) if code >= 0]
        smells = [word for word in words if not is_clean_air(word)]
        if what == "label" and len(smells) == 1 and not self._strict:
            return smells[0]
        if len(words) > 1:
            line = self._table.frame.index[exposure[0]]
            problem = f"the exposure that starts here has more than one {what}: {some(words)}"
            if self._strict:
                raise NidorError(f"{self._table.source}, line {line}: {problem}.", "Give it one.")
            self.notes.append(f"Line {line}: {problem}. The commonest is used.")
        return column.word(exposure) or column.word(rows)


def _mean(column: np.ndarray | None, rows: np.ndarray | slice) -> float | None:
    if column is None:
        return None
    values = column[rows]
    values = values[np.isfinite(values)]
    # Seven digits are all that float32 holds: 0.1 comes back as 0.1.
    return float(f"{values.mean(dtype=np.float64):.7g}") if len(values) else None
