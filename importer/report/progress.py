"""How far a job has come."""

from collections.abc import Callable
from typing import NamedTuple

WAITING = "waiting for another job"
"""The stage of a job while another holds the catalog's write lock."""
COMMITTING = "committing"
"""Every job's last stage, and the last chance to cancel it."""


class Progress(NamedTuple):
    stage: str
    """The file being read, or what is being done after that."""
    commands: int
    fraction: float
    """The share of the job's input that is done, by size."""


OnProgress = Callable[[Progress], None]
"""Called between chunks. An exception that it raises cancels the job, which then changes nothing."""
