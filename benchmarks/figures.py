"""Figures as Markdown, and their place in the manual."""

import os
import platform
import re
import sqlite3
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.processes import ROOT, Cost
from tests import postgres

PAGE = ROOT / "docs" / "benchmarks.md"


@dataclass
class Figures:
    text: str
    images: dict[str, str] = field(default_factory=dict)
    """The files that the text shows, by name."""


def table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (headers, ["---"] * len(headers), *rows))


def seconds(cost: Cost) -> str:
    return f"{cost.seconds:.2f} s"


def megabytes(cost: Cost) -> str:
    return f"{cost.megabytes:,.0f} MB"


def times(ratio: float) -> str:
    return f"{ratio:.2f}\N{MULTIPLICATION SIGN}"


def verdict(is_met: bool) -> str:
    return "met" if is_met else "**missed**"


def at_most(ratio: float, limit: float, of: str = "") -> str:
    return f"{times(ratio)}{of and ' '}{of} (≤ {limit}: {verdict(ratio <= limit)})"


def within(cost: Cost, limit: int) -> str:
    return f"{megabytes(cost)} (≤ {limit}: {verdict(cost.megabytes <= limit)})"


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    software = f"{platform.system()}, Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}"
    if binaries := postgres.binaries():
        software += f", PostgreSQL {subprocess.check_output([binaries / 'postgres', '-V'], text=True).split()[2]}"
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores of {model[1] if model else platform.machine()}, {memory:.0f} GiB; {software}"


def publish(part: str, figures: Figures, command: str, page: Path = PAGE) -> None:
    """Replace what stands between a part's two markers."""
    opening, closing = f"<!-- {part} -->", f"<!-- /{part} -->"
    before, rest = page.read_text(encoding="utf-8").split(opening)
    _, after = rest.split(closing)
    body = f"{figures.text}\n\nMeasured by `{command}` on {machine()}."
    page.write_text(f"{before}{opening}\n{body}\n{closing}{after}", encoding="utf-8")
    for name, image in figures.images.items():
        page.with_name(name).write_text(image, encoding="utf-8")
