"""The Fast DDS profile for large images, for whatever starts our nodes."""

from __future__ import annotations

import os
from pathlib import Path

from alert_ros.core.files import resource

_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")


def profile_environment() -> dict[str, str]:
    """The variables that select the shipped profile; none if the user has a set-up of their own."""
    has_own = any(map(os.environ.get, (*_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS")))
    # Humble enforces this with its own UDP transport; the profile's would open the network again.
    confined = os.environ.get("ROS_LOCALHOST_ONLY") == "1"
    if has_own or confined or any(Path(name).exists() for name in _FILES):
        return {}
    return dict.fromkeys(_VARIABLES, str(resource("config/fastdds_large_images.xml")))
