"""Finds the package's models, config and launch files, however it was installed."""

from pathlib import Path

from alert_ros.errors import AlertError


def resource(name: str) -> Path:
    """The path of a data file, such as `models/default.npz`."""
    package = Path(__file__).resolve().parent
    # A checkout keeps them beside the package; pip and colcon put them under the install prefix.
    roots = [package.parent] if (package.parent / "package.xml").is_file() else []
    roots += [prefix / "share" / "alert_ros" for prefix in package.parents]
    for root in roots:
        if (root / name).is_file():
            return root / name
    raise AlertError(f"{name} is missing from this installation; install alert_ros again")
