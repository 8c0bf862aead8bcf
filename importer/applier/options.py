"""How a job applies its commands."""

from dataclasses import dataclass
from typing import Literal, Protocol

from importer.errors import UsageError
from importer.store.rows import Resource

ListMode = Literal["replace", "add"]

Statement = tuple[Resource, str, str, bool]
"""A resource, the facts that a command gave it, those it had before, and whether it is the job's first about it."""


class Tracker(Protocol):
    """A synchronization, as far as the applier needs to know it."""

    removes_missing: bool
    """Whether this very job ends by removing what is abandoned."""

    def record(self, statements: list[Statement], *, clears: bool) -> None:
        """`clears` says whether `[]` on an attribute means it."""

    def abandons(self, pk: int) -> bool:
        """Whether the sync owns a resource that nothing has listed before this job."""


@dataclass(frozen=True)
class Options:
    continue_on_error: bool = False
    relations: ListMode = "replace"
    attributes: ListMode = "replace"
    assume_existing: bool = False
    chunk_size: int = 2000
    tracker: Tracker | None = None
    """With one, nothing is cleared, and relations, tags and owners are only added: the cycle's end withdraws them."""

    def __post_init__(self) -> None:
        for name, mode in (("relations", self.relations), ("attributes", self.attributes)):
            if mode not in ("replace", "add"):
                raise UsageError(f'{name} is "replace" or "add", not {mode!r}')
