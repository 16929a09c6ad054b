"""Bringing recordings into a dataset, and labelling them or a unit's field records."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Unpack

from nidor.api.outputs import CURVES
from nidor.api.reading import AnyTable, read_options
from nidor.api.results import Document, NextStep, Result
from nidor.api.signatures import File, Files, Help, checked, paths
from nidor.core.errors import NidorError, Option
from nidor.core.files import all_or_nothing, claim

if TYPE_CHECKING:
    import pandas as pd

    from nidor.data.importer.batch import Batch
    from nidor.field.labelling.book import LabelBook, Tally

_SUGGESTIONS = 10


@dataclass
class ImportResult(Result):
    """`recordings` is how many the dataset now holds, `added` the new ones, and `retimed` those
    that took new times. After a dry run, the counts are what they would be.
    """

    output: Path
    dry_run: bool
    batch: "Batch"
    facts: list[tuple[str, str]]  # What was understood, in words.
    recordings: int  # That the dataset holds.
    added: int
    retimed: int
    curves: Path | None

    def document(self) -> Document:
        from nidor.data.importer.summary import as_document

        outcome = self._fields("recordings", "added", "retimed", "curves")
        return outcome | as_document(self.batch)


@checked
def import_(
    files: Annotated[Files, Help("CSV, text, xlsx or Parquet files, or folders.", "FILE...")],
    *,
    output: Annotated[File, Help("The dataset to make or add to.", "DIR")],
    unit: Annotated[
        str | None, Help("volts, ohms or counts; or mV, kohms, Mohms, uS, R/R0 or G/G0.", "U")
    ] = None,
    sensors: Annotated[
        Sequence[str], Help("The sensor columns, or their names if there is no header.", "A,B")
    ] = (),
    rate: Annotated[
        float | None, Help("Readings a second, in place of a time column.", "HZ")
    ] = None,
    baseline: Annotated[
        float | None, Help("The clean air that starts each recording.", "SECONDS")
    ] = None,
    exposure: Annotated[
        float | None, Help("The length of the exposure; recovery follows.", "SECONDS")
    ] = None,
    phases: Annotated[
        Sequence[str], Help("A phase column's words for baseline, exposure, recovery.", "B,E,R")
    ] = (),
    marker: Annotated[
        str | None, Help("Cut a log by this counter, switch or phase column.", "COLUMN")
    ] = None,
    banner: Annotated[str | None, Help("Cut a log at lines that hold this.", "TEXT")] = None,
    cycle: Annotated[float | None, Help("Cut a log into cycles this long.", "SECONDS")] = None,
    pulses: Annotated[bool, Help("Cut a log where the readings rise and fall.")] = False,
    stream: Annotated[
        bool,
        Help("Cut a log where a unit with no valve would. Needs {}.", mentions=Option("exposure")),
    ] = False,
    label: Annotated[str | None, Help("The label of all these recordings.", "L")] = None,
    label_from: Annotated[
        Literal["column", "banner", "folder", "name", "none"] | None, Help("Where the labels are.")
    ] = None,
    label_column: Annotated[str | None, Help("The column of labels.", "COLUMN")] = None,
    group: Annotated[
        str | None, Help("The day, run or board of all these recordings.", "G")
    ] = None,
    group_column: Annotated[str | None, Help("The column of groups.", "COLUMN")] = None,
    dry_run: Annotated[bool, Help("Say what is understood; write nothing.")] = False,
    **reading: Unpack[AnyTable],
) -> ImportResult:
    """Add recordings from your own files to a dataset folder.

    Prints what it understood and draws the curves. Importing a file again adds nothing.
    """
    from nidor.data.folder import DatasetFolder
    from nidor.data.importer.batch import read_files
    from nidor.data.importer.options import ImportOptions
    from nidor.data.importer.summary import as_facts

    detector = None
    if stream:
        from nidor.signal.cutting import find_exposures
        from nidor.signal.timing import LONGEST_BASELINE_S

        if exposure is None:
            cause = f"{Option('stream', True)} needs to know how long a smell is sampled."
            raise NidorError(cause, "Add {}, such as 30.", Option("exposure"))
        baseline = LONGEST_BASELINE_S if baseline is None else baseline
        detector = partial(find_exposures, baseline, exposure)
    options = ImportOptions(
        read=read_options(reading),
        unit=unit,
        sensors=tuple(sensors),
        rate_hz=rate,
        marker=marker,
        banner=banner,
        cycle_s=cycle,
        pulses=pulses,
        stream=detector,
        baseline_s=baseline,
        exposure_s=exposure,
        phases=tuple(phases),
        label=label,
        label_from=label_from,
        label_column=label_column,
        group=group,
        group_column=group_column,
    )
    output = Path(output)
    folder, curves = DatasetFolder(output), output / "curves.html"
    batch = read_files(paths(files), options, folder)
    facts = list(as_facts(batch))
    added, retimed = len(batch.new), len(batch.retimed)
    stores = (added or retimed) and not dry_run
    if stores:
        from nidor.data.importer.curves import draw_curves

        with all_or_nothing():
            folder.append(replace(batch.dataset, recordings=batch.new), retimed=batch.retimed)
            claim(curves, CURVES)
            draw_curves(batch.dataset, facts).write(curves)
    return ImportResult(
        output,
        dry_run,
        batch,
        facts,
        recordings=len(folder.entries()) + added * dry_run,
        added=added,
        retimed=retimed,
        curves=curves if curves.exists() and not dry_run else None,
        warnings=batch.dataset.warnings,
        next_steps=[NextStep("train", output, output="model.json")] if stores else [],
    )


@dataclass
class Edit:
    description: str
    chosen: int
    changed: int
    lag_s: float | None = None  # Of a reference analyser.


@dataclass
class LabelResult(Result):
    """How the labels stand now, and the one thing that was done or listed."""

    folder: Path
    noun: str  # What the folder holds: "recording" or "record".
    tally: "Tally"
    edit: Edit | None = None
    undone: str | None = None
    edits: list[Document] | None = None
    suggestions: "pd.DataFrame | None" = None
    listing: "pd.DataFrame | None" = None
    file: Path | None = None  # That the listing was written to.

    def document(self) -> Document:
        done = self._fields("undone", "edits") | {"warnings": list(self.warnings)}
        if self.edit:
            done |= {key: getattr(self.edit, key) for key in ("chosen", "changed", "lag_s")}
        for key, frame in {"suggestions": self.suggestions, f"{self.noun}s": self.listing}.items():
            done[key] = None if frame is None else rows_of(frame)
        return {k: v for k, v in done.items() if v is not None} | self.tally._asdict()


def rows_of(frame: "pd.DataFrame") -> list[Document]:
    return list(json.loads(frame.to_json(orient="records", date_format="iso", date_unit="s")))


@checked
def label(
    folder: Annotated[File, Help("A dataset, or a pulled field log.", "DIR")],
    chosen: Annotated[
        Sequence[str], Help("Choose by name; * and ? are wildcards.", "[NAME]...")
    ] = (),
    *,
    all: Annotated[bool, Help("Choose everything.")] = False,
    with_label: Annotated[str | None, Help('Choose by label; "" for none.', "L")] = None,
    in_group: Annotated[str | None, Help("Choose by group.", "G")] = None,
    verdict: Annotated[str | None, Help("Choose field records by verdict.", "V")] = None,
    trip: Annotated[str | None, Help("Choose one trip's field records.", "T")] = None,
    like: Annotated[
        str | None, Help("Choose the field records that smell like this one.", "RECORD")
    ] = None,
    from_: Annotated[
        str | None, Help("Such as 2025-03-04T14:05; or uptime in seconds.", "TIME")
    ] = None,
    until: Annotated[str | None, Help("The last time to choose.", "TIME")] = None,
    zone: Annotated[str | None, Help("Of times that state none; else UTC.", "Z")] = None,
    set: Annotated[str | None, Help('Give this label; "" removes it.', "LABEL")] = None,
    set_group: Annotated[str | None, Help("Move to this group.", "G")] = None,
    target: Annotated[
        Mapping[str, float] | None, Help("Give a concentration; repeatable.", "NAME=AMOUNT")
    ] = None,
    onset: Annotated[
        float | None, Help("Move the onset to this long after the start.", "SECONDS", min=0)
    ] = None,
    exclude: Annotated[bool | None, Help("Keep out of training, or bring back.")] = None,
    reason: Annotated[str, Help("Why it is excluded.", "TEXT")] = "",
    output: Annotated[File | None, Help("Write the listing.", "CSV")] = None,
    apply: Annotated[File | None, Help("Apply an edited listing.", "CSV")] = None,
    overwrite: Annotated[
        bool, Help("Let the listing undo edits made since it was written.")
    ] = False,
    reference: Annotated[
        File | None, Help("Label field records from an analyser's log.", "CSV")
    ] = None,
    lag: Annotated[
        float | Literal["auto"],
        Help("How much later the analyser shows the same air.", "SECONDS|auto"),
    ] = 0,
    classes: Annotated[
        str | None, Help("Classes, with thresholds between them.", "COLUMN:A,5,B")
    ] = None,
    columns: Annotated[
        Sequence[str], Help("The analyser's columns to keep as targets.", "A,B")
    ] = (),
    suggest: Annotated[
        int | None, Help("Show the N field episodes most worth labelling.", "N", min=1)
    ] = None,
    history: Annotated[bool, Help("List the edits made so far.")] = False,
    undo: Annotated[bool, Help("Take back the latest edit.")] = False,
    **reading: Unpack[AnyTable],
) -> LabelResult:
    """List, relabel and exclude recordings, or label field records.

    Raw data is never changed, and every edit can be undone.
    """
    from nidor.field.labelling import suggestions
    from nidor.field.labelling.book import LabelBook
    from nidor.field.labelling.changes import (
        changes_in_table,
        describe,
        moved_onsets,
        stated_change,
    )
    from nidor.field.labelling.merging import keep_later_edits
    from nidor.field.labelling.reference import Classes, match_reference, parse_lag
    from nidor.field.labelling.selection import Selection, nothing_chosen, select
    from nidor.field.smells import UNKNOWN, smells_of

    selection = Selection(chosen, with_label, in_group, verdict, trip, from_, until, zone, like)
    targets = [f"{name}={amount}".rstrip("=") for name, amount in (target or {}).items()]
    change = stated_change(set, set_group, targets, exclude, reason)
    edits_chosen = bool(change) or onset is not None
    if sum(map(bool, (edits_chosen, apply, reference, suggest, history, undo, output))) > 1:
        jobs = map(Option, ("apply", "reference", "suggest", "history", "undo", "output"))
        raise NidorError("", "Do one thing at a time: a change, {}, {}, {}, {}, {} or {}.", *jobs)
    if (classes or columns or lag) and not reference:
        cause = (
            f"{Option('classes')}, {Option('columns')} and {Option('lag')} describe an analyser."
        )
        raise NidorError(cause, "Add {}.", Option("reference"))
    if overwrite and not apply:
        raise NidorError(
            f"{Option('overwrite', True)} is for a listing.", "Add {}.", Option("apply")
        )
    if (undo or apply) and not selection.is_everything:
        cause = f"{Option('undo', True)} and {Option('apply')} act on the whole folder."
        raise NidorError(cause, "Leave out the choice.")
    book = LabelBook(Path(folder))
    if (reference or suggest) and not book.is_field:
        both = f"{Option('reference')} and {Option('suggest')}"
        raise NidorError(f"{both} are for pulled field logs; {book.path} is not one.")
    items = select(book, selection)

    if undo:
        undone = book.undo()
        return replace(_standing(book), undone=undone)
    if history:
        edits = [
            {"made": f"{edit.made:%F %T}", "changed": len(edit.changes), "edit": edit.description}
            for edit in book.history.edits()
        ]
        return replace(_standing(book), edits=edits)
    lag_s = None
    notes: list[str] = []
    if apply:
        description = f"from {Path(apply).name}"
        changes, stamps = changes_in_table(book, Path(apply), read_options(reading))
        if not overwrite:
            changes, notes = keep_later_edits(book, changes, stamps, description)
    elif reference:
        matched = match_reference(
            items,
            Path(reference),
            lag_s=parse_lag(str(lag)),
            classes=Classes.parse(classes) if classes else None,
            columns=columns,
            zone=zone,
            options=read_options(reading),
        )
        changes, lag_s, notes = matched.changes, matched.lag_s, matched.notes
        description = f"from {Path(reference).name} with a lag of {lag_s:g} s"
    elif edits_chosen:
        if selection.is_everything and not all:
            remedy = "Say which {}s to change, or add {}."
            raise NidorError("", remedy, book.noun, Option("all", True))
        if items.empty:
            raise nothing_chosen(book)
        description, changes = describe(change), dict.fromkeys(items.index, change)
        if onset is not None:
            description = ", ".join(filter(None, (description, f"onset at {onset:g} s")))
            for key, timing in moved_onsets(book, changes, onset).items():
                changes[key] = change | timing
    elif suggest or (book.is_field and selection.is_everything and not (all or output)):
        episodes = suggestions.suggest(book.items, items.index, suggest or _SUGGESTIONS)
        unknown = items.index[smells_of(items).eq(UNKNOWN) & items["kind"].ne("ambient")]
        notes = book.unfit_notes(unknown, "unknown record")
        return replace(_standing(book), suggestions=episodes, warnings=notes)
    else:
        return _listed(book, items, Path(output) if output else None)
    taught = [key for key, told in changes.items() if told.get("label") or told.get("targets")]
    notes += book.unfit_notes(taught, "labelled record")
    edit = Edit(description, len(changes), book.apply(description, changes), lag_s)
    return replace(_standing(book), edit=edit, warnings=notes)


def _standing(book: "LabelBook") -> LabelResult:
    return LabelResult(book.path, book.noun, book.tally())


def _listed(book: "LabelBook", items: "pd.DataFrame", file: Path | None) -> LabelResult:
    if file:
        book.write_listing(items, file)
    steps = [NextStep("label", book.path, apply=file)] if file else []
    return replace(_standing(book), listing=book.listing(items), file=file, next_steps=steps)
