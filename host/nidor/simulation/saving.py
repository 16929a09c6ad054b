"""Writing simulated data where the user asks for it."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from nidor import progress
from nidor.core.errors import NidorError
from nidor.core.files import Kind, all_or_nothing, claim
from nidor.data.folder import DatasetFolder
from nidor.data.recording import SIMULATED_PREFIX, Dataset
from nidor.data.recording_table import write_recording_table
from nidor.data.spreadsheet import write_csv, write_csv_parts
from nidor.simulation.drive import Drive
from nidor.simulation.gases import CLEAN_AIR

_CSV = (".csv", ".csv.gz")
_HEAD_BYTES = 1 << 16  # Holds the headings of 1,020 sensors.


def _table_from(command: str, beginning: str) -> Kind:
    def is_one(path: Path) -> object:
        if path.suffix.lower() == ".parquet":
            with pq.ParquetFile(path) as file:
                rows = file.read_row_group(0).slice(0, 1).to_pandas()
            return re.match(beginning, rows.to_csv(index=False, lineterminator="\n"))
        with pa.input_stream(path) as stream:
            return re.match(beginning, stream.read(_HEAD_BYTES).decode("utf-8-sig", "replace"))

    return Kind(f"a table from nidor simulate {command}", is_one)


_EXHAUST = _table_from("exhaust", f'recording,label,.*\n"?{SIMULATED_PREFIX}')
SURVEY = _table_from("survey", "time,site,.*\n[^,]*,simulated,")
_DRIVE = _table_from("drive", f'time_s,label,group,.*\n0,[^,]*,"?{SIMULATED_PREFIX}')
SCENARIO = _table_from("scenario", r"(s\d+,)+Gas,Set,cA,cB,cC,time\n")


@all_or_nothing()
def save_dataset(path: Path, dataset: Dataset) -> int:
    """Write a table, or add to a dataset folder. Returns how many recordings were written."""
    if path.name.lower().endswith((*_CSV, ".parquet")):
        claim(path, _EXHAUST)
        write_recording_table(path, dataset)
        return len(dataset.recordings)
    return len(DatasetFolder(path).append(dataset))


def _claim_csv(path: Path, kind: Kind) -> None:
    if not path.name.lower().endswith(_CSV):
        raise NidorError(f"{path} is not the name of a CSV file.", "End it with .csv or .csv.gz.")
    claim(path, kind)


@all_or_nothing()
def save_table(path: Path, table: pd.DataFrame, kind: Kind) -> None:
    _claim_csv(path, kind)
    write_csv(path, table)


@all_or_nothing()
def save_drive(path: Path, drive: Drive, rate_hz: float) -> None:
    """As a logger would write it, with the truth in `label`."""
    _claim_csv(path, _DRIVE)
    edges_s = [edge_s for plume in drive.plumes for edge_s in (plume.start_s, plume.end_s)]
    labels = [CLEAN_AIR, *(label for plume in drive.plumes for label in (plume.label, CLEAN_AIR))]
    words, group = pa.array(labels), f"{SIMULATED_PREFIX}drive"

    def parts(advance: progress.Advance) -> Iterator[pa.Table]:
        for time_s, ohms in drive.blocks(rate_hz):
            temperature_c, humidity_pct = drive.climate(time_s)
            columns = {
                "time_s": time_s.round(6),
                "label": words.take(np.searchsorted(edges_s, time_s, "right")),
                "group": pa.repeat(group, len(time_s)),
                "temperature_c": temperature_c.round(1),
                "humidity_pct": humidity_pct.round(1),
            }
            yield pa.table(columns | dict(zip(drive.sensors, ohms.T, strict=True)))
            advance(len(time_s) / rate_hz)

    with progress.task("Simulating a drive", drive.seconds) as advance:
        write_csv_parts(path, parts(advance), [*labels, group])
