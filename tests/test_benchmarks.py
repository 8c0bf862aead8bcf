"""The benchmark checks each report, so a change to reports can stop it. No time is judged here."""

import subprocess
import sys

import pytest

from benchmarks.parts.shapes import SHAPES
from benchmarks.processes import ROOT, measure


def test_each_awkward_shape_gives_the_report_that_the_benchmark_expects():
    size = "10000"  # enough for more problems than a report lists
    command = [sys.executable, "-m", "benchmarks", "shapes", "--size", size, "--database", "sqlite", "--rounds", "1"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("| SQLite |") == len(SHAPES)


@pytest.mark.skipif(sys.platform != "linux", reason="memory is read from /proc")
@pytest.mark.parametrize(
    ("children", "megabytes"),
    [
        ("for _ in range(3000): run(['true'])", 100),
        ("run([sys.executable, '-c', 'import time; held = b\"x\" * 10**8; time.sleep(0.5)'])", 200),
    ],
    ids=["starting children", "a child as large"],
)
def test_memory_is_that_of_a_program_and_its_children_each_counted_once(children, megabytes):
    program = f"import sys, time; from subprocess import run; held = b'x' * 10**8; time.sleep(0.5)\n{children}"
    cost, _ = measure([sys.executable, "-c", program])
    assert megabytes < cost.megabytes < megabytes + 50
