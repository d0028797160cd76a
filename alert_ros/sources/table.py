"""A CSV table with a row for each image, as spreadsheets save it."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from alert_ros.core.errors import AlertError
from alert_ros.core.types import Array
from alert_ros.model.prediction import ACCURACY, ERROR_SCORE, SUCCESS
from alert_ros.sources.folder import read_picture
from alert_ros.sources.source import Frame, Source

MAX_BYTES = 64 * 2**20
_COLUMNS = ("image", "accuracy", "error", "group", "base_score")
_TITLE_ROWS = 50
_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[+-]?[0-9]{1,2})?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_OUTCOMES = {"true": "1", "false": "0"}


def is_table(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv") and not path.is_dir()


class Table(Source):
    """Image paths are relative to the table. Exactly one of `accuracy` and `error` is set."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._percent: set[str] = set()
        self._rows = self._read_rows()
        self.count = len(self._rows)
        present = self._rows[0][1].keys()
        if {"accuracy", "error"} <= present:
            raise AlertError(f"{path}: has both an accuracy and an error column; keep one")
        self.accuracy = self._numbers("accuracy", 0, 1) if "accuracy" in present else None
        self.error = self._numbers("error", 0) if "error" in present else None
        self.base_score = self._numbers("base_score") if self._used("base_score") else None
        self._names = [self._cell(row, "image").replace("\\", "/") for row in self._rows]
        self._groups = (
            [self._cell(row, "group").casefold() for row in self._rows]
            if self._used("group")
            else [name.rpartition("/")[0] for name in self._names]
        )

    def __iter__(self) -> Iterator[Frame]:
        for row, (name, group, file) in enumerate(zip(self._names, self._groups, self.files[1:])):
            yield Frame(name, read_picture(file), str(self.path), group, row=row)

    @property
    def files(self) -> list[Path]:
        return [self.path, *(self.path.parent / name for name in self._names)]

    def quality(self, error_scale: float | None = None) -> tuple[Array, str, float | None]:
        """Each row's quality from 0 to 1, its name, and the error scale (by default the median)."""
        values = self.accuracy if self.error is None else self.error
        assert values is not None
        if np.isin(values, (0, 1)).all() and not error_scale:
            return values if self.error is None else 1 - values, SUCCESS, None
        if self.error is None:
            return values, ACCURACY, None
        scale = error_scale or float(np.median(values[values > 0]))
        return scale / (scale + values), ERROR_SCORE, scale

    def _read_rows(self) -> list[tuple[int, dict[str, str]]]:
        if self.path.stat().st_size > MAX_BYTES:
            raise AlertError(f"{self.path}: is over the limit of {MAX_BYTES >> 20} MB for a table")
        try:
            text = self.path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise AlertError(f"{self.path}: is not UTF-8; save it as CSV UTF-8") from None
        lines = io.StringIO(text).readlines()
        start, header = self._find_header(lines)
        reader = csv.reader(lines[start + 1 :], delimiter=self._delimiter, skipinitialspace=True)
        rows = []
        try:
            for cells in reader:
                line, cells = start + 1 + reader.line_num, [cell.strip() for cell in cells]
                if any(cells[len(header) :]):
                    raise self._problem(line, "has more cells than the header; quote any comma")
                if any(cells) and [_column_name(cell) for cell in cells] != header:
                    cells += [""] * len(header)
                    rows.append((line, {k: v for k, v in zip(header, cells) if k in _COLUMNS}))
        except csv.Error as error:
            raise self._problem(start + 1 + reader.line_num, str(error)) from None
        if not rows:
            raise AlertError(f"{self.path}: has no rows below its header")
        return rows

    def _find_header(self, lines: list[str]) -> tuple[int, list[str]]:
        for index, line in enumerate(lines[:_TITLE_ROWS]):
            for self._delimiter in ",;\t|":
                plain = line[:100_000].replace("\0", "")
                cells = next(
                    csv.reader([plain], delimiter=self._delimiter, skipinitialspace=True), []
                )
                header = [_column_name(cell) for cell in cells]
                if "image" in header and {"accuracy", "error"} & set(header):
                    for name in _COLUMNS:
                        if header.count(name) > 1:
                            raise self._problem(index + 1, f"has the column {name} twice")
                    self._percent = {name for name, cell in zip(header, cells) if "%" in cell}
                    return index, header
        raise AlertError(
            f"{self.path}: has no header with the columns image, and accuracy or error"
        )

    def _used(self, column: str) -> bool:
        return any(cells.get(column) for _, cells in self._rows)

    def _cell(self, row: tuple[int, dict[str, str]], column: str) -> str:
        line, cells = row
        if not cells[column] or "\0" in cells[column]:
            raise self._problem(line, f"has no {column}")
        return cells[column]

    def _numbers(self, column: str, low: float = -np.inf, high: float = np.inf) -> Array:
        cells = [
            self._cell(row, column).lower().replace("\N{MINUS SIGN}", "-") for row in self._rows
        ]
        digits = ["".join(_OUTCOMES.get(cell, cell).removesuffix("%").split()) for cell in cells]
        # 1.234 is a decimal only if its mark is the usual one for the delimiter, or is shown to be.
        shown = {
            mark for d in digits for mark in ".," if mark in d and not _MAYBE_THOUSANDS.fullmatch(d)
        }
        decimal = shown or {"," if self._delimiter == ";" else "."}
        values = []
        for (line, _), cell, number in zip(self._rows, cells, digits):
            if len(number) > 100 or not _NUMBER.fullmatch(number):
                raise self._problem(line, f"{column} {cell[:40]!r} is not a plain number")
            if _MAYBE_THOUSANDS.fullmatch(number) and {number[-4]} != decimal and high > 1:
                raise self._problem(
                    line, f"{column} {cell!r} may have a thousands mark; write it plainly"
                )
            percent = cell.endswith("%") or column in self._percent
            values.append(float(number.replace(",", ".")) / (100 if percent else 1))
            if not low <= values[-1] <= high:
                limits = "from 0 to 1, or a percentage with its sign" if high == 1 else "0 or more"
                raise self._problem(line, f"{column} {cell!r} must be {limits}")
        return np.array(values)

    def _problem(self, line: int, text: str) -> AlertError:
        return AlertError(f"{self.path}, line {line}: {text}")


def _column_name(cell: str) -> str:
    """`Base Score` and `base-score (%)` are both base_score."""
    return "_".join(re.findall(r"[^\W_]+", re.split(r"[(\[]", cell)[0].lower()))
