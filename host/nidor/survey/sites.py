"""The column of a table that tells its sites apart."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from nidor.core.errors import NidorError, Option
from nidor.data import roles
from nidor.data.clock import Clock
from nidor.data.columns import key_of
from nidor.data.table import Table
from nidor.survey.observations import Site

BY_FILE = "file"
MAX_SITES = 1000
_NUMBER = "id|uid|code|index|name|no|number"
_IDENTITY = re.compile(
    rf"(sensor|kit|box|pod|logger|instrument|serial|aqs|stn)({_NUMBER})|u?id|serial"
)
_QUANTITY = re.compile("parameter|pollutant|species|variable|component|analyte")
_LEAST_ROWS = 20  # Of a typical site. A column that numbers rows or samples has fewer.
_JUDGED_TIMES = 2000


def find_site_column(table: Table, clock: Clock) -> str | None:
    """By its heading; else an id that many rows share, or a label that parts repeated times."""
    if headed := roles.column_for(roles.SITE, table.frame):
        return headed
    others = [name for name in table.frame if name not in clock.columns]
    identities = [name for name in others if _IDENTITY.fullmatch(key_of(name))]
    texts = [
        name
        for name in others
        if not table.is_numeric(name) or re.search(f"({_NUMBER}) *$", name, re.I)
    ]
    for name in dict.fromkeys(identities + texts):
        rows = table.frame[name].value_counts()
        rows = rows[rows > 0]
        is_few = 1 < len(rows) <= MAX_SITES and rows.median() >= _LEAST_ROWS
        if is_few and (name in identities or _parts_times(table.frame[name], clock.seconds)):
            if _QUANTITY.match(key_of(name)):
                raise NidorError(
                    f"{table.source} has a row for each {name}, and not a column.",
                    "Pivot it, so that each row holds all that was measured at one time.",
                )
            table.notes.append(
                f"Column {name} is taken to name the sites. If it does not, give {Option('site')}."
            )
            return name
    return None


def lost_site_names(table: Table, column: str | None) -> list[str]:
    """The column, if it must be read again as text: as numbers, 101, 102 and 7B lose the last."""
    if column and table.is_numeric(column) and (table.frame[column] % 1 != 0).any():
        return [column]
    return []


def _parts_times(column: pd.Series, seconds: np.ndarray) -> bool:
    """Whether times often repeat, but hardly ever under one value of the column."""
    rows = np.flatnonzero(pd.Index(seconds).isin(seconds[:: 1 + len(seconds) // _JUDGED_TIMES]))
    pairs = pd.DataFrame({"time": seconds[rows], "value": column.iloc[rows].array}).dropna()
    repeats = pairs["time"].duplicated().sum()
    return bool(repeats > len(pairs) / 10 and pairs.duplicated().sum() < repeats / 20)


def site_key(name: str) -> str:
    """Alike for names that differ only in case, spacing or a closing stop."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(" .,;")


def site_labels(column: pd.Series) -> tuple[list[str], np.ndarray]:
    """The sites' names in order of appearance, and each row's index among them."""
    codes, labels = pd.factorize(column, use_na_sentinel=False)
    if len(labels) > MAX_SITES:
        raise NidorError(
            f"Column {column.name} names {len(labels):,} sites, over the limit of {MAX_SITES:,}.",
            "Give the right column with {}, or {}.",
            Option("site"),
            Option("site", BY_FILE),
        )
    names = [
        "no site" if pd.isna(label) else label if isinstance(label, str) else f"{label:.10g}"
        for label in labels
    ]
    return names, codes.astype(np.int16)


def sites_of(names: Sequence[str], sorted_codes: np.ndarray) -> tuple[Site, ...]:
    """Each site that has rows, with where they lie."""
    bounds = pairwise(np.searchsorted(sorted_codes, np.arange(len(names) + 1)).tolist())
    sites = (Site(name, slice(*rows)) for name, rows in zip(names, bounds, strict=True))
    return tuple(site for site in sites if site.rows.stop > site.rows.start)
