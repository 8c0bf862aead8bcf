"""How a job applies its commands."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from pyroaring import BitMap64

from importer.errors import UsageError
from importer.ownership.claims import Author
from importer.ownership.state import Edits
from importer.receipts.receipts import Receipts
from importer.resolvers.aliases import Aliases

ListMode = Literal["replace", "add"]


@dataclass(frozen=True, kw_only=True)
class Overwrite:
    """The merge policy of a plain import: what a command states takes the place of what is stored."""

    relations: ListMode = "replace"
    attributes: ListMode = "replace"

    def __post_init__(self) -> None:
        check_list_mode("relations", self.relations)
        check_list_mode("attributes", self.attributes)


@dataclass(frozen=True, kw_only=True)
class ThreeWay:
    """The merge policy that weighs a command against what its author stated last time, and spares others' work.

    It only adds relations, tags and owners, and clears nothing: withdrawing is a step of its own.
    """

    author: Author
    peers: Sequence[Author]
    edits: Edits
    attributes: ListMode
    adopts: bool
    purges: bool
    """Whether a REMOVE deletes other people's work too."""
    aliases: Aliases
    continued: BitMap64
    """Resources that an earlier batch of the cycle has listed. The commands add to what that stated."""
    unknown: Mapping[int, set[str]]
    """By resource, the keys whose last statement still stands, though the commands leave them out."""
    records_ends: bool
    """Whether the outcome is to record from which end each relation was stated."""
    replaceable: BitMap64
    """What a new entity may take over, unless a command lists it."""
    deletes_unlisted: bool
    """Whether unlisted resources are deleted in the end, so that their names may be taken."""
    is_last: bool
    """Whether this job ends its cycle, and so is the one that deletes them."""


@dataclass(frozen=True)
class Options:
    continue_on_error: bool = False
    merge: Overwrite | ThreeWay = field(default_factory=Overwrite)
    assume_existing: bool = False
    chunk_size: int = 2000
    strict: bool = False
    """Look for all that Collibra would refuse, and keep nothing if there is any."""
    receipts: Receipts | None = None
    """Of a sync that skips unchanged commands."""
    receipts_in_memory: int = 250_000
    """Each takes 130 bytes in both processes. If there are more, they are looked up on disk."""


def check_list_mode(name: str, mode: str) -> None:
    if mode not in ("replace", "add"):
        raise UsageError(f'{name} is "replace" or "add", not {mode!r}')
