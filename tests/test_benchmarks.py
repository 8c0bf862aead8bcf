"""The benchmark checks each report, so a change to reports can stop it. No time is judged here."""

import subprocess
import sys

from benchmarks.parts.shapes import SHAPES
from benchmarks.processes import ROOT


def test_each_awkward_shape_gives_the_report_that_the_benchmark_expects():
    size = "10000"  # enough for more problems than a report lists
    command = [sys.executable, "-m", "benchmarks", "shapes", "--size", size, "--database", "sqlite", "--rounds", "1"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("| SQLite |") == len(SHAPES)
