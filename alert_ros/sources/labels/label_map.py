"""The list of classes, which gives an id to each name and colour."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from alert_ros.core.errors import AlertError
from alert_ros.sources.sheet import Row, line_error, read_lines, read_sheet

_USUAL_NAMES = (
    "labelmap.txt",
    "label_colors.txt",
    "class_dict.csv",
    "class_names.txt",
    "labels.txt",
)
_HEADINGS = {
    "name": "name names class classes label category class_name classname label_name",
    "id": "id index class_id classid label_id category_id train_id trainid pixel_value value",
    "r": "r red",
    "g": "g green",
    "b": "b blue",
    "colour": "colour color rgb hex color_rgb rgb_values",
}
_COLUMNS = {heading: name for name, headings in _HEADINGS.items() for heading in headings.split()}
#: The columns of a file without a header, by whether each is a number (n) or words (w).
_FORMS = {
    "w": ("name",),
    "nw": ("id", "name"),
    "wn": ("name", "id"),
    "nnn": ("r", "g", "b"),
    "wnnn": ("name", "r", "g", "b"),
    "nnnw": ("r", "g", "b", "name"),
    "nwnnn": ("id", "name", "r", "g", "b"),
    "nnnnw": ("id", "r", "g", "b", "name"),
}
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]*)?")
_WHOLE_NUMBER = re.compile(r"([+-]?[0-9]{1,5})([.,]0*)?")
_HEX_COLOUR = re.compile(r"#?([0-9a-f]{2})([0-9a-f]{2})([0-9a-f]{2})", re.IGNORECASE)
_SPACED_HEADER = re.compile(r"\b(r g b|red green blue)\b", re.IGNORECASE)
_UNLABELLED = ("void", "ignore", "__ignore__")
_HIGHEST_ID = 65535


@dataclass(frozen=True)
class LabelMap:
    path: Path
    #: Class ids by name in lower case, and by red, green and blue.
    names: dict[str, int]
    colours: dict[tuple[int, ...], int]


class _Class(NamedTuple):
    name: str
    id: int | None
    colour: tuple[int, ...] | None


def find_label_map(masks: Path) -> Path | None:
    """CVAT, labelme and CamVid keep theirs in the folder of masks, or above it."""
    folders = (masks.absolute(), masks.absolute().parent)
    return next((f / n for f in folders for n in _USUAL_NAMES if (f / n).is_file()), None)


def read_label_map(path: Path, ignore: int) -> LabelMap:
    """Classes are numbered from 0 in their order, unless it gives their ids."""
    sheet = read_sheet(path, _COLUMNS, _is_header)
    rows = sheet.rows if sheet else _rows_without_header(path)
    found = LabelMap(path, {}, {})
    count = 0
    for row in rows:
        name, given, colour = _class_of(path, row)
        number = count if given is None else given
        if name != "__ignore__":  # labelme does not count it
            count += 1
        if name in _UNLABELLED or number < 0:
            number = ignore
        found.names.setdefault(name, number)
        if colour and found.colours.setdefault(colour, number) != number:
            shown = " ".join(map(str, colour))
            raise line_error(path, row.line, f"another class has the colour {shown} too")
    return found


def _is_header(columns: set[str], line: int) -> bool:
    if {"r", "g", "b"} <= columns or {"id", "colour"} <= columns:
        return True
    # Further down, a lone `label` or `name` may be a class.
    return "name" in columns and (line == 1 or bool(columns & {"id", "colour"}))


def _rows_without_header(path: Path) -> list[Row]:
    """Every line must have the same form, so that a missing cell cannot shift the others."""
    rows: list[Row] = []
    for number, line in enumerate(read_lines(path), 1):
        cells = _cells_of(line)
        if not cells or line.startswith("#") or _SPACED_HEADER.search(" ".join(line.split())):
            continue
        form = "".join(_kind_of(cell) for cell in cells)
        if form.startswith("wnnnw"):  # CVAT's parts and actions
            form = "wnnn"
        if form not in _FORMS:
            remedy = "put a header above them, such as name,id,r,g,b"
            raise line_error(path, number, f"its cells are not plain, or one is empty; {remedy}")
        if rows and _FORMS[form] != tuple(rows[0].cells):
            raise line_error(path, number, f"has other cells than line {rows[0].line}")
        rows.append(Row(number, dict(zip(_FORMS[form], cells))))
    if not rows:
        raise AlertError(f"{path}: lists no class")
    return rows


def _kind_of(cell: str) -> str:
    if not cell:
        return "-"
    return "n" if _NUMBER.fullmatch(cell) else "w"


def _cells_of(line: str) -> list[str]:
    """Numbers each have their own; the words of a name share one."""
    plain = re.sub(r"[\"\[\]()]", " ", line).strip().rstrip(",;: \t")
    cells: list[str] = []
    for part in re.split(r"[,;:]", plain) if plain else []:
        words = part.split()
        kinds = "".join(map(_kind_of, words))
        # A number may end a name, as in `lane 2`, but three or more there are a colour.
        name = re.fullmatch(r"n*(w.*?)(nnn+)?", kinds)
        if name:
            start, end = name.span(1)
            words[start:end] = [" ".join(words[start:end])]
            if cells and start == 0 and _kind_of(cells[-1]) == "w":  # a name's synonyms
                words.pop(0)
        elif not words:
            words = [""]
        cells += words
    return cells


def _class_of(path: Path, row: Row) -> _Class:
    def whole_number(text: str, what: str, low: int, high: int) -> int:
        match = _WHOLE_NUMBER.fullmatch(text)
        if not match or not low <= int(match[1]) <= high:
            problem = f"its {what} must be a whole number up to {high}, not {text[:20]!r}"
            raise line_error(path, row.line, problem)
        return int(match[1])

    cells = row.cells
    number = whole_number(cells["id"], "id", -1, _HIGHEST_ID) if "id" in cells else None
    colour = None
    if {"r", "g", "b"} <= cells.keys():
        colour = tuple(whole_number(cells[name], name, 0, 255) for name in "rgb")
    elif match := _HEX_COLOUR.fullmatch(cells.get("colour", "")):
        colour = tuple(int(part, 16) for part in match.groups())
    elif "colour" in cells:
        parts = _cells_of(cells["colour"])
        if len(parts) != 3:
            raise line_error(path, row.line, "its colour must be such as #804080 or 128 64 128")
        colour = tuple(whole_number(part, "colour", 0, 255) for part in parts)
    return _Class(cells.get("name", "").casefold(), number, colour)
