import subprocess
import sys

import pytest
from kit import ROOT


@pytest.mark.parametrize(
    ("target", "rounds"), [("images", 3000), ("models", 300), ("tables", 3000)]
)
def test_each_input_gives_a_result_or_our_error(target, rounds):
    command = [sys.executable, ROOT / "test/fuzz.py", target, str(rounds)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=300)
    assert done.returncode == 0, done.stderr[-2000:]
    assert 0 < int(done.stdout) < rounds
