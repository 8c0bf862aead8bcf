"""Timing a whole process, and the memory of it and its children together. Linux only: it reads /proc."""

import os
import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
_SAMPLE_EVERY = 0.02  # seconds


class Cost(NamedTuple):
    seconds: float
    megabytes: float


class WrongResult(Exception):
    """A program did not do the work that it was timed for."""


def measure(command: Sequence[object], exit_code: int = 0) -> tuple[Cost, bytes]:
    """The cost of a command, and what it printed."""
    arguments = list(map(str, command))
    os.sync()  # or it would pay for the writes of the one before
    finished, peak = threading.Event(), 0

    def watch() -> None:
        nonlocal peak
        while not finished.wait(_SAMPLE_EVERY):
            peak = max(peak, _high_water(process.pid))

    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        with subprocess.Popen(arguments, stdout=output, cwd=ROOT) as process:
            threading.Thread(target=watch, daemon=True).start()
        seconds = time.perf_counter() - start
        finished.set()
        output.seek(0)
        printed = output.read()
    if process.returncode != exit_code:
        raise WrongResult(f"{' '.join(arguments)} exited with {process.returncode}: {printed[:2000].decode()}")
    return Cost(seconds, peak / 1e6), printed


def _high_water(pid: int | str, parents_command: bytes | None = None) -> int:
    """The bytes that a process and its living descendants have each held at most. Shared pages count in each."""
    total = 0
    with suppress(FileNotFoundError, ProcessLookupError):
        command = Path(f"/proc/{pid}/cmdline").read_bytes()
        if command == parents_command:  # between vfork and exec, a child shows its parent's memory as its own
            return 0
        if kilobytes := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            total += int(kilobytes[1]) * 1024
        for thread in Path(f"/proc/{pid}/task").iterdir():
            total += sum(_high_water(child, command) for child in (thread / "children").read_text().split())
    return total


def typical(costs: Sequence[Cost]) -> Cost:
    """The median time and the highest memory."""
    return Cost(median(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))
