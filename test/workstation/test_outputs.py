"""No interruption or full disk leaves half an output, or loses an earlier one."""

import os
import pty
import resource
import select
import signal
import subprocess
import sys
import time

import pytest
from kit import COMMAND, refusal, run, save, scene
from station import drive, write_bag

# Stops the command at the last moment: its output is written, and not yet in place.
INTERRUPTED = """
import os, signal, sys
from alert_ros.cli.main import main
signal.signal(signal.SIGHUP, signal.SIG_DFL)
os.fsync = lambda file: os.kill(os.getpid(), int(sys.argv[1]))
sys.exit(main(sys.argv[2:]))
"""
VERBS = ["score", "evaluate", "filter", "filter-sqlite", "search", "export", "tune", "train"]


@pytest.fixture
def writing(verb, tmp_path, bag, training):
    """A command's arguments. Where it may replace a file, an earlier one is there."""
    arguments = {
        "filter": ["filter", bag, "-o", tmp_path / "new"],
        "filter-sqlite": ["filter", bag, "-o", tmp_path / "new.db3"],
        "export": ["search", bag, "dark", "--export", tmp_path / "new"],
        "search": ["search", bag, "dark"],
        "tune": ["tune", "--keep", 0.9],
        "train": [*training, "--max-frames", 6, "-j", 1, "--no-cache"],
    }.get(verb, [verb, bag])
    (tmp_path / "earlier").write_text("precious")
    if verb not in ("filter", "filter-sqlite", "export"):
        arguments += ["-o", tmp_path / "earlier"]
    yield list(map(str, arguments))
    assert os.listdir(tmp_path) == ["earlier"] and (tmp_path / "earlier").read_text() == "precious"


@pytest.mark.parametrize("verb", VERBS)
def test_a_full_disk(writing):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))

    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(
        [*COMMAND, *writing], preexec_fn=limit, capture_output=True, text=True, env=environment
    )
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "cannot be written" in done.stderr.splitlines()[-1]


@pytest.mark.parametrize("verb", VERBS)
def test_an_interruption(writing, verb):
    stop = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)[VERBS.index(verb) % 3]
    done = subprocess.run(
        [sys.executable, "-c", INTERRUPTED, str(int(stop)), *writing],
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (130, "alert-ros: error: interrupted\n")


def test_a_replaced_output_keeps_its_mode_and_abandoned_drafts_go(tmp_path, bag):
    from alert_ros.core.files import staged

    (output := tmp_path / "scores.csv").touch(0o600)
    subprocess.run([sys.executable, "-c", INTERRUPTED, "9", "score", bag, "-o", output])
    assert len(os.listdir(tmp_path)) == 2
    with staged(tmp_path / "other") as draft:  # a living one stays
        draft.write_text("kept")
        run("score", bag, "-o", output)
    assert sorted(os.listdir(tmp_path)) == ["other", "scores.csv"]
    assert output.stat().st_mode & 0o777 == 0o600 and output.read_text().startswith("frame")


def test_ctrl_c_on_a_terminal_while_workers_run(shop, tmp_path):
    bag = write_bag(tmp_path / "bag", {"/image": drive(300)})
    arguments = [
        "train",
        bag,
        "--segmenter",
        shop / "segmenter.onnx",
        "--no-cache",
        "-o",
        tmp_path / "m.npz",
    ]
    ours, theirs = pty.openpty()
    subprocess.run(["stty", "rows", "24", "cols", "80"], stdin=theirs, check=True)
    with subprocess.Popen([*COMMAND, *arguments], stderr=theirs, start_new_session=True) as process:
        shown = b""
        while b"sampling" not in shown:
            assert select.select([ours], [], [], 60)[0], shown
            shown += os.read(ours, 4096)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(20) == 130
    time.sleep(0.5)
    assert b"Traceback" not in os.read(ours, 65536) and not (tmp_path / "m.npz").exists()


def test_inputs_are_never_overwritten(tmp_path, bag):
    image = save(tmp_path / "a.png", scene())
    (tmp_path / "link.csv").symlink_to(image)
    for source, output in (
        (tmp_path, image),
        (image, tmp_path / "link.csv"),
        (bag, bag / "drive.mcap"),
    ):
        assert "also an input" in refusal("score", source, "-o", output)
    assert "not a plain file" in refusal("score", image, "-o", "/dev/stdout")
    assert "does not exist" in refusal("score", image, "-o", tmp_path / "absent/scores.csv")


@pytest.mark.parametrize(
    ("module", "verb", "extra"),
    [("cv2", "info", "score"), ("rclpy", "gate", "ros-wheels"), ("rosbags", "score", "train")],
)
def test_a_missing_extra_is_named(bag, module, verb, extra):
    code = (
        f"import sys; sys.modules[{module!r}] = None; from alert_ros.cli.main import main; main()"
    )
    arguments = [verb, bag] if verb == "score" else [verb]
    error = subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True
    ).stderr
    assert error.count("\n") == 1 and f"pip install '.[{extra}]'" in error
