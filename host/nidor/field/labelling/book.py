"""The things that can be labelled in a folder, as one table whichever kind of folder it is."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from nidor.core.errors import NidorError
from nidor.core.files import all_or_nothing, claim
from nidor.core.wording import counted, some
from nidor.data.edits import Change, EditHistory, States
from nidor.data.folder import DatasetFolder
from nidor.data.spreadsheet import write_csv
from nidor.field.store import FieldStore, is_store

STAMP = "listed_after"  # The column of a written listing that says how old it is.
_LAB_COLUMNS = ["name", "label", "group", "baseline_s", "exposure_s", "excluded", "reason"]
_FIELD_COLUMNS = ["name", "time", "trip", "uptime_s", "verdict", "confidence", "novelty", "label"]


Cells = dict[str, object]  # By the listing's column. A blank is None.
_WHY_UNFIT = {
    "cut": "where the smell did not last the exposure",
    "cycle": "with a fault or an alarm",
    "short": "shortened to save space",
    "ambient": "of the air between smells",
}


class Tally(NamedTuple):
    labels: dict[str, int]  # Of those that training can use.
    unlabelled: int
    excluded: int
    unfit: int  # Field records that hold no whole, sound trace.

    def __str__(self) -> str:
        labels = some((f"{label} ({count:,})" for label, count in self.labels.items()), 20)
        rest = {
            "unlabelled": self.unlabelled,
            "excluded": self.excluded,
            "of plain air, cut short or faulty": self.unfit,
        }
        return "; ".join(
            [labels or "no labels", *(f"{n:,} {what}" for what, n in rest.items() if n)]
        )


class LabelBook:
    """`items` has a row for each recording or field record, indexed by the id that edits use."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.history = EditHistory(path)
        self.is_field = is_store(path)
        if not self.is_field and not DatasetFolder(path).exists:
            raise NidorError(
                f"{path} is neither a dataset folder nor a pulled field log.",
                "Make one with `nidor import`, `nidor record` or `nidor pull`.",
            )
        self.noun = "record" if self.is_field else "recording"
        self.store = FieldStore(path) if self.is_field else None
        self.items = self._items()

    def listing(self, items: pd.DataFrame) -> pd.DataFrame:
        """The columns that a person needs, in the form that `changes_in_table` reads back."""
        columns = [*_FIELD_COLUMNS, "excluded", "reason"] if self.is_field else _LAB_COLUMNS
        targets = [name for name in items if name.startswith("target_")]
        return items[columns + targets].rename(columns={"name": self.noun})

    def write_listing(self, items: pd.DataFrame, path: Path) -> None:
        with all_or_nothing():
            claim(path, None)  # Even a listing may hold labelling that is not applied yet.
            write_csv(path, self.listing(items).assign(**{STAMP: self.history.stamp()}))

    def tally(self) -> Tally:
        fit = self.items[self.items["trainable"]] if self.is_field else self.items
        labels = fit["label"][~fit["excluded"].astype(bool)]
        return Tally(
            {label: int(count) for label, count in labels.value_counts().sort_index().items()},
            int(labels.isna().sum()),
            len(fit) - len(labels),
            len(self.items) - len(fit),
        )

    def unfit_notes(self, keys: Collection[str], which: str) -> list[str]:
        """Why some of these records teach nothing, whatever their labels."""
        if not self.is_field:
            return []
        kinds = self.items["kind"][self.items.index.isin(keys) & ~self.items["trainable"]]
        why = ", ".join(
            f"{n:,} {_WHY_UNFIT[str(kind)]}" for kind, n in kinds.value_counts().items()
        )
        return [f"Training cannot use {counted(len(kinds), which)}: {why}."] if why else []

    def apply(self, description: str, changes: Mapping[str, Change]) -> int:
        """Record, as one edit, the changes that alter something. Returns how many do."""
        if self.is_field and any("group" in change for change in changes.values()):
            raise NidorError("Field records are grouped by unit and day.", "Leave out the group.")
        before = _cells(self.items.loc[list(changes)])
        real = {key: change for key, change in changes.items() if altered(change, before[key])}
        if real:
            self.history.add(description, real)
            self.items = self._items()
        return len(real)

    def undo(self) -> str:
        """Take back the latest edit, and return its description."""
        description = self.history.undo().description
        self.items = self._items()
        return description

    def cells(self, edited: States) -> dict[str, Cells]:
        """Each item's cells, after the edits that come to `edited`."""
        return _cells(self._items(edited))

    def _items(self, edited: States | None = None) -> pd.DataFrame:
        edited = self.history.current() if edited is None else edited
        if self.store is None:
            states = {entry.id: dict(entry) for entry in DatasetFolder(self.path).entries(edited)}
            return _frame(states, _LAB_COLUMNS)
        records = self.store.records().set_index("record", drop=False)
        records = records.rename(columns={"record": "name"})
        labels = _frame(edited, ["label", "excluded", "reason"])
        items = records.drop(columns=labels.columns, errors="ignore").join(labels)
        return items.assign(excluded=items["excluded"].eq(True))


def _frame(states: Mapping[str, Mapping], columns: list[str]) -> pd.DataFrame:
    index = pd.Index(list(states), dtype="str")
    fixed = pd.DataFrame(list(states.values()), index=index, columns=columns)
    targets = pd.DataFrame([state["targets"] for state in states.values()], index=index)
    return fixed.join(targets.add_prefix("target_"))


def _cells(items: pd.DataFrame) -> dict[str, Cells]:
    editable = items.filter(regex="^(label$|group$|excluded$|reason$|target_)").astype(object)
    return dict(editable.where(editable.notna() & editable.ne(""), None).to_dict("index"))


def cells_of(change: Change) -> Cells:
    amounts = {f"target_{name}": amount for name, amount in change.get("targets", {}).items()}
    cells = {key: value for key, value in change.items() if key != "targets"} | amounts
    return {column: None if value == "" else value for column, value in cells.items()}


def altered(change: Change, before: Cells) -> Cells:
    """The cells that `change` would make different."""
    return {name: value for name, value in cells_of(change).items() if value != before.get(name)}
