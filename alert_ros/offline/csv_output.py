"""Writing CSV."""

from __future__ import annotations

import csv
import sys
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from decimal import Decimal
from pathlib import Path

from alert_ros.core.files import staged


def write_csv(path: Path | None, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """To a file, or without one to standard output."""
    rows = iter(rows)
    first = next(rows, None)  # so that input which fails at once prints no header
    with ExitStack() as stack:
        file = sys.stdout
        if path:
            draft = stack.enter_context(staged(path))
            file = stack.enter_context(draft.open("w", newline="", encoding="utf-8"))
        writer = csv.writer(file, lineterminator="\n")
        writer.writerows([header, first] if first else [header])
        writer.writerows(rows)


def path_cell(path: str) -> str:
    """The same path, in a form that a spreadsheet will not run as a formula."""
    text = path.encode(errors="backslashreplace").decode()
    return f"./{text}" if text.startswith(tuple("=+-@\t\r")) else text


def stamp_cell(nanoseconds: int | None) -> str:
    return "" if nanoseconds is None else f"{Decimal(nanoseconds).scaleb(-9):.9f}"
