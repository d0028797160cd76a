"""The entry point, and the one place where an error becomes a line and a status."""

from __future__ import annotations

import argparse
import logging
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from alert_ros import __version__
from alert_ros.cli import check, demo, evaluate, filter, info, nodes, score, search, train, tune
from alert_ros.core.errors import AlertError

_VERBS = (demo, check, train, score, evaluate, tune, filter, search, info)
_QUIET_AND_SERIAL = {
    # Our matrices are small: a pool of BLAS threads would only spin beside the robot's nodes.
    "OPENBLAS_NUM_THREADS": "1",
    "OPENCV_LOG_LEVEL": "SILENT",
}
_EXTRAS = {
    "score": ("numpy", "cv2"),
    "dask": ("distributed", "cloudpickle"),
    "ros-wheels": ("rclpy", "rcl_interfaces", "sensor_msgs", "diagnostic_msgs", "std_msgs"),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see --help)\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="alert-ros",
        description="Predict from each camera frame how well a segmenter will do, and drop the "
        "unreliable frames. A SOURCE is a folder of images, one image, a video or a bag.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    verbs = parser.add_subparsers(metavar="VERB", required=True)
    for module in _VERBS:
        name = module.__name__.rpartition(".")[2]
        verb = verbs.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.configure(verb)
        verb.set_defaults(run=module.run)
    nodes.configure(verbs)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    is_node = "--ros-args" in words and words[0] in nodes.NODES
    split = words.index("--ros-args") if is_node else len(words)
    options = _parser().parse_args(words[:split])
    options.ros_arguments = words[split:]
    for name, value in _QUIET_AND_SERIAL.items():
        os.environ.setdefault(name, value)
    log, handler = logging.getLogger("alert_ros"), logging.StreamHandler()
    handler.setFormatter(logging.Formatter("alert-ros: warning: %(message)s"))
    log.handlers = [handler]
    for stop in (signal.SIGTERM, signal.SIGHUP):  # so that drafts are removed; nohup still holds
        if stop == signal.SIGTERM or signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, signal.default_int_handler)
    try:
        status = options.run(options) or 0
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _fail("interrupted", 130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or exit would flush again
        return 141
    except ModuleNotFoundError as error:
        return _fail(_missing(error.name or ""))
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError:
        return _fail("out of memory")
    except AlertError as error:
        return _fail(str(error))
    return status


def _missing(module: str) -> str:
    package = module.partition(".")[0]
    extra = next((name for name, modules in _EXTRAS.items() if package in modules), "train")
    first = "source your ROS 2 setup, or without one " if extra == "ros-wheels" else ""
    return f"{package} is missing; {first}run pip install '.[{extra}]' in the alert_ros folder"


def _fail(message: str, status: int = 1) -> int:
    print("alert-ros: error:", " ".join(message.splitlines()), file=sys.stderr)
    return status
