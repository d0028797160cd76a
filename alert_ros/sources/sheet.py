"""The one reader of CSV files, as spreadsheets save them. Columns are found by their header."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from alert_ros.core.errors import AlertError

MAX_BYTES = 64 * 2**20
_TITLE_ROWS = 50
_LONGEST_HEADER = 100_000


class Row(NamedTuple):
    line: int
    cells: dict[str, str]


@dataclass
class Sheet:
    delimiter: str
    #: For each column that was asked for and found, its heading as it is written.
    headings: dict[str, str]
    rows: list[Row]


def line_error(path: Path, line: int, text: str) -> AlertError:
    return AlertError(f"{path}, line {line}: {text}")


def read_lines(path: Path) -> list[str]:
    if path.stat().st_size > MAX_BYTES:
        raise AlertError(f"{path}: is over the limit of {MAX_BYTES >> 20} MB for a table")
    try:
        return io.StringIO(path.read_text(encoding="utf-8-sig")).readlines()
    except UnicodeDecodeError:
        raise AlertError(f"{path}: is not UTF-8; save it as CSV UTF-8") from None


def read_sheet(
    path: Path, columns: Mapping[str, str], is_header: Callable[[set[str], int], bool]
) -> Sheet | None:
    """None if it has no header.

    `columns` maps each known heading to its column. `is_header` gets the columns that a line names,
    and the line's number.
    """
    lines = read_lines(path)
    for number, line in enumerate(lines[:_TITLE_ROWS], 1):
        plain = line[:_LONGEST_HEADER].replace("\0", "")
        for delimiter in sorted(",;\t|", key=lambda each: each not in plain):
            cells = next(csv.reader([plain], delimiter=delimiter, skipinitialspace=True), [])
            header = [columns.get(_heading(cell), "") for cell in cells]
            if is_header(set(header), number):
                for name in filter(None, header):
                    if header.count(name) > 1:
                        raise line_error(path, number, f"has the column {name} twice")
                headings = {name: cell for name, cell in zip(header, cells) if name}
                rows = _read_rows(path, lines, number, delimiter, cells, header)
                return Sheet(delimiter, headings, rows)
    return None


def _read_rows(
    path: Path, lines: list[str], start: int, delimiter: str, headings: list[str], header: list[str]
) -> list[Row]:
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
    repeated_header = [_heading(cell) for cell in headings]
    rows = []
    try:
        for written in reader:
            line = start + reader.line_num
            cells = [cell.strip() for cell in written]
            if any(cells[len(header) :]):
                raise line_error(path, line, "has more cells than the header; quote any comma")
            if any(cells) and [_heading(cell) for cell in cells] != repeated_header:
                cells += [""] * len(header)
                rows.append(Row(line, {name: cell for name, cell in zip(header, cells) if name}))
    except csv.Error as error:
        raise line_error(path, start + reader.line_num, str(error)) from None
    if not rows:
        raise AlertError(f"{path}: has no rows below its header")
    return rows


def _heading(cell: str) -> str:
    """`Base Score` and `base-score (%)` are both base_score."""
    return "_".join(re.findall(r"[^\W_]+", re.split(r"[(\[]", cell)[0].lower()))
