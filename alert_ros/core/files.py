"""Finds the package's own files, and writes results so that no input is lost."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from alert_ros.core.errors import AlertError


def check_output(path: Path, inputs: Iterable[Path | None] = ()) -> None:
    """Refuse, before the work starts, a place that cannot or must not be written."""
    if not path.absolute().parent.is_dir():
        raise AlertError(f"{path}: the folder {path.parent} does not exist")
    if not path.exists():
        return
    if any(given and given.exists() and path.samefile(given) for given in inputs):
        raise AlertError(f"{path}: is also an input; write to another name")
    # /dev/stdout may lead to a log that the shell is appending to.
    if not path.is_file() or path.absolute().parent in (Path("/dev"), Path("/dev/fd")):
        raise AlertError(f"{path}: exists and is not a plain file; write to another name")


@contextmanager
def staged(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """A place to build a file or folder, moved to `path` only if the block finishes."""
    target = path.resolve()
    try:
        with TemporaryDirectory(prefix=".alert-ros-", dir=target.parent) as scratch:
            draft = Path(scratch, target.name)
            yield draft
            for written in filter(Path.is_file, [draft, *draft.glob("*")] if durable else []):
                with written.open("rb") as file:
                    os.fsync(file.fileno())
            draft.replace(target)
    except OSError as error:
        if error.filename and not str(error.filename).startswith(
            str(target.parent / ".alert-ros-")
        ):
            raise  # about some input, not about this output
        raise AlertError(f"{path}: cannot be written: {error.strerror or error}") from error


def resource(name: str) -> Path:
    """The path of a data file, such as `models/default.npz`."""
    package = Path(__file__).resolve().parents[1]
    # A checkout keeps them beside the package; pip and colcon put them under the install prefix.
    roots = [package.parent] if (package.parent / "package.xml").is_file() else []
    roots += [prefix / "share" / "alert_ros" for prefix in package.parents]
    for root in roots:
        if (root / name).is_file():
            return root / name
    raise AlertError(f"{name} is missing from this installation; install alert_ros again")
