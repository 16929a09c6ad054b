"""A text file or a workbook's sheet, as blocks of whole lines."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import IO, Literal, cast

import chardet
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from nidor.core.errors import NidorError, Option
from nidor.data.limits import (
    MAX_LINE_CHARS,
    MAX_SHEET_CELLS,
    MAX_TABLE_BYTES,
    MAX_WORKBOOK_BYTES,
    check_limit,
)

BLOCK_CHARS = 1 << 20  # Several are parsed at once, and each takes many times its size.
_SNIFFED_BLOCKS = 4  # The first block shows the dialect, and is as long as so many.
_JUDGED_BYTES = 8 << 20
MAX_CELL_LINES = 20  # A quote that is open for longer is a stray one.

_Format = Literal["parquet", "workbook", "gzip", "text"]
_MAGIC: dict[bytes, _Format] = {
    b"PAR1": "parquet",
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"\x1f\x8b\x08": "gzip",
}
# A table has too few letters to tell more code pages apart: left to choose among all, chardet
# takes the Windows-1252 of `T (°C)` for Thai. The user names the others.
_ENCODINGS = (
    "ascii",
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "cp1252",
    "gb18030",
)
_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00\x1a]")


def format_of(path: Path) -> _Format:
    """Judged by content, since loggers call tab-separated text .xls and much else .dat."""
    if path.is_dir():
        raise NidorError(f"{path} is a folder.", "Give a table, such as a CSV file.")
    if not path.is_file():
        raise NidorError(f"{path} does not exist or is not a file.", "Check the path.")
    check_limit(path, path.stat().st_size, MAX_TABLE_BYTES, "bytes in a table")
    with path.open("rb") as file:
        start = file.read(4)
    return next((kind for magic, kind in _MAGIC.items() if start.startswith(magic)), "text")


def encoding_of(path: Path) -> str:
    with _unpacked(path) as file:
        head = file.read(_JUDGED_BYTES)
    if head.isascii() and b"\0" not in head:  # Most logs, which are spared chardet's 40 MB.
        return "utf-8"
    # Noise at the start of a serial capture makes it binary to chardet, whatever its
    # `no_match_encoding`. And a head that is ASCII may be followed by UTF-8.
    found = chardet.detect(head, include_encodings=_ENCODINGS, max_bytes=_JUDGED_BYTES)
    return "utf-8" if found["encoding"] in (None, "ascii") else str(found["encoding"])


def text_blocks(path: Path, encoding: str) -> Iterator[str]:
    """Every block but the last ends with a line, and every line ends with a line feed."""
    try:
        with _unpacked(path) as file, io.TextIOWrapper(file, encoding, errors="replace") as text:
            yield from _blocks(path, text)
    except (LookupError, UnicodeError):
        raise NidorError(
            f"{path} cannot be read as {encoding}.", "Check {}.", Option("encoding")
        ) from None


@contextmanager
def _unpacked(path: Path) -> Iterator[IO[bytes]]:
    try:
        with (gzip.open if format_of(path) == "gzip" else open)(path, "rb") as file:
            yield cast(IO[bytes], file)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise NidorError(f"{path} is a damaged gzip file ({error}).", "Copy it again.") from None


def _blocks(path: Path, text: IO[str]) -> Iterator[str]:
    size = 0
    while block := text.read(BLOCK_CHARS * (1 if size else _SNIFFED_BLOCKS)):
        block += text.readline(MAX_LINE_CHARS + 1)
        last_line = len(block) - block.rfind("\n", 0, -1) - 1
        check_limit(path, last_line, MAX_LINE_CHARS, "characters in a line")
        if '"' in block:
            quotes = block.count('"')
            for _ in range(MAX_CELL_LINES):
                if quotes % 2:
                    line = text.readline(MAX_LINE_CHARS)
                    block, quotes = block + line, quotes + line.count('"')
        size += len(block)
        check_limit(path, size, MAX_TABLE_BYTES, "bytes in a table")
        if any(code in block for code in "\x1b\x00\x1a"):
            block = _TERMINAL_CODES.sub("", block)
        yield block.replace("\ufeff", "")  # Joined files have one each.


def sheets(path: Path, only: str | None) -> dict[str, str]:
    """The sheets that hold numbers, each as tab-separated text."""
    try:
        if zipfile.is_zipfile(path):
            _check_workbook(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            if only is not None and only not in book.sheet_names:
                names = ", ".join(book.sheet_names)
                raise NidorError(
                    f"{path} has no sheet {only}.", "Give {} one of: {}.", Option("sheet"), names
                )
            texts = {
                name: _sheet_text(book.get_sheet_by_name(name, load_merged_cells=False))
                for name in ([only] if only else book.sheet_names)
            }
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise NidorError(
            f"{path} is not a workbook that can be read ({error}).",
            "If it is an archive, unpack it; otherwise save it again as xlsx or CSV.",
        ) from None
    with_numbers = {name: text for name, text in texts.items() if _has_rows_of_numbers(text)}
    return with_numbers or dict(list(texts.items())[:1])


def _check_workbook(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        check_limit(path, size, MAX_WORKBOOK_BYTES, "bytes in an unpacked workbook")
        for name in archive.namelist():
            with archive.open(name) as member:
                corner = _LAST_CELL.search(member.read(4096))
            if corner:  # One stray cell far away makes a sheet this large in memory.
                cells = int(corner[2]) * sum(
                    (c - 64) * 26**i for i, c in enumerate(corner[1][::-1])
                )
                check_limit(path, cells, MAX_SHEET_CELLS, "cells in a sheet")


def _has_rows_of_numbers(text: str) -> bool:
    return len(re.findall(r"(?m)^.*\d[\t,; ]+-?\d", text[:100_000])) > 2


def _sheet_text(sheet: CalamineSheet) -> str:
    rows, text = sheet.to_python(), io.StringIO()
    text.write("\n" * (sheet.start or (0, 0))[0])  # So that lines are numbered as rows are.
    if sheet.width == 1:  # Lines pasted from a serial monitor into one column.
        return text.getvalue() + "".join(f"{row[0]}\n" for row in rows)
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(_cell, r) for r in rows)
    return text.getvalue()


def _cell(value: object) -> object:
    """A workbook's value, in words that have only one reading."""
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds(), 3), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    if not isinstance(value, float):
        return value
    if value.is_integer():  # A workbook has no integers, and a label typed as 1 is not 1.0.
        return int(value)
    text = repr(value)
    return text + "0" if text[-4:-3] == "." else text  # 1.234 could be a thousand.
