"""Finds the package's own files, and writes results so that no input is lost."""

from __future__ import annotations

import fcntl
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from alert_ros.core.errors import AlertError

_DRAFTS = ".alert-ros-"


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
        _remove_abandoned_drafts(target.parent)
        with TemporaryDirectory(prefix=_DRAFTS, dir=target.parent) as scratch, _claim(scratch):
            draft = Path(scratch, target.name)
            yield draft
            for written in filter(Path.is_file, [draft, *draft.glob("*")] if durable else []):
                with written.open("rb") as file:
                    os.fsync(file.fileno())
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        if error.filename and not str(error.filename).startswith(str(target.parent / _DRAFTS)):
            raise  # about some input, not about this output
        raise AlertError(f"{path}: cannot be written: {error.strerror or error}") from error


@contextmanager
def _claim(folder: str | Path) -> Iterator[bool]:
    """Whether we have got the folder's lock. It is freed even if the process is killed."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_NOFOLLOW)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:  # it is in use, or this file system has no locks
            yield False
        else:
            yield True
    finally:
        os.close(descriptor)


def _remove_abandoned_drafts(parent: Path) -> None:
    for folder in parent.glob(f"{_DRAFTS}????????"):
        # An empty one may be so new that its owner has not claimed it yet.
        with suppress(OSError):
            if any(folder.iterdir()) or time.time() - folder.stat().st_mtime > 60:
                with _claim(folder) as is_abandoned:
                    if is_abandoned:
                        shutil.rmtree(folder)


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
