"""Reads an SQLite bag row by row, and goes on after damage."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

# After so many rows in a row that cannot be read, in growing steps, nothing more is to come.
_MOST_FAILURES = 2000


@contextmanager
def open_database(path: Path) -> Iterator[sqlite3.Connection]:
    # Without `immutable`, SQLite also reads a write-ahead log, but it then writes beside the file.
    mode = "mode=ro" if path.with_name(f"{path.name}-wal").exists() else "immutable=1"
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)) as database:
        database.row_factory = sqlite3.Row
        database.execute("PRAGMA writable_schema = ON")  # accepts a file shorter than it claims
        yield database


def message_rows(database: sqlite3.Connection) -> Iterator[sqlite3.Row | None]:
    """None stands for a stretch that cannot be read."""
    last = failures = 0
    while failures < _MOST_FAILURES:
        # One at a time, since Python reads a row ahead and would lose the last good one.
        query = "SELECT * FROM messages WHERE id > ? ORDER BY id LIMIT 1"
        try:
            if (row := database.execute(query, [last]).fetchone()) is None:
                return
        except sqlite3.DatabaseError:
            yield None
            last, failures = last + 1 + failures // 200, failures + 1
        else:
            yield row if isinstance(row["data"], bytes) else None
            last, failures = row["id"], 0
