"""A CSV table with a row for each image, as spreadsheets save it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from alert_ros.core.errors import AlertError
from alert_ros.core.types import Array
from alert_ros.model.prediction import ACCURACY, ERROR_SCORE, SUCCESS
from alert_ros.sources.folder import read_picture
from alert_ros.sources.sheet import Row, line_error, read_sheet
from alert_ros.sources.source import Frame, Source

_COLUMNS = {name: name for name in ("image", "accuracy", "error", "group", "base_score")}
_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[+-]?[0-9]{1,2})?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_OUTCOMES = {"true": "1", "false": "0"}


def is_table(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv") and not path.is_dir()


class Table(Source):
    """Image paths are relative to the table. Exactly one of `accuracy` and `error` is set."""

    def __init__(self, path: Path) -> None:
        self.path = path
        sheet = read_sheet(path, _COLUMNS, _is_header)
        if not sheet:
            raise AlertError(f"{path}: has no header with the columns image, and accuracy or error")
        self._sheet = sheet
        self._rows = sheet.rows
        self.count = len(self._rows)
        present = sheet.headings.keys()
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

    def _used(self, column: str) -> bool:
        return any(cells.get(column) for _, cells in self._rows)

    def _cell(self, row: Row, column: str) -> str:
        line, cells = row
        if not cells[column] or "\0" in cells[column]:
            raise line_error(self.path, line, f"has no {column}")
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
        decimal = shown or {"," if self._sheet.delimiter == ";" else "."}
        values = []
        for (line, _), cell, number in zip(self._rows, cells, digits):
            if len(number) > 100 or not _NUMBER.fullmatch(number):
                raise line_error(self.path, line, f"{column} {cell[:40]!r} is not a plain number")
            if _MAYBE_THOUSANDS.fullmatch(number) and {number[-4]} != decimal and high > 1:
                raise line_error(
                    self.path,
                    line,
                    f"{column} {cell!r} may have a thousands mark; write it plainly",
                )
            percent = cell.endswith("%") or "%" in self._sheet.headings[column]
            values.append(float(number.replace(",", ".")) / (100 if percent else 1))
            if not low <= values[-1] <= high:
                limits = "from 0 to 1, or a percentage with its sign" if high == 1 else "0 or more"
                raise line_error(self.path, line, f"{column} {cell!r} must be {limits}")
        return np.array(values)


def _is_header(columns: set[str], line: int) -> bool:
    return "image" in columns and bool(columns & {"accuracy", "error"})
