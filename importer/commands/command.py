"""Commands as the applier gets them: checked, and with the model's names turned into keys."""

from typing import NamedTuple

import msgspec

from importer.commands.reference import Link, Ref, unpack
from importer.kinds import MAPPING
from importer.model import facts
from importer.model.model import Model
from importer.readers.fingerprints import Known
from importer.report.problem import Problem


class ResourceCommand(msgspec.Struct, array_like=True, omit_defaults=True, tag=0, tag_field="form", gc=False):
    """About a community, domain, asset or complex relation. None and 0 state nothing."""

    number: int
    kind: int
    subject: Ref
    keys: str = ""
    """The fields and the keys of `facts` that it states, separated by spaces."""
    facts: str = facts.EMPTY
    type: int = 0
    display_name: str | None = None
    packed_links: bytes = b""
    """Its relations or legs as bytes, which wait on disk until the file ends. Equal ones are resolved once."""
    fingerprint: bytes = b""
    """Of its text, if a sync may give it a receipt."""
    name: str | None = None
    container: Ref | None = None
    status: int = 0
    action: str | None = None
    blanks: tuple[tuple[str, str], ...] = ()
    """The key and path of each list that holds only blanks."""
    exact_legs: bool = False
    """A complex relation with no identifier: its type and exactly its legs identify it."""
    failed: bool = False
    """It has an error, and comes along only so that its references are checked and its dependents blamed on it."""

    @property
    def links(self) -> tuple[Link, ...]:
        return unpack(self.packed_links)


class MappingTarget(msgspec.Struct, frozen=True, array_like=True, gc=False):
    kind: int | None
    """None for `dgcId`, which may be any resource."""
    ref: Ref
    path: str


class MappingCommand(msgspec.Struct, array_like=True, omit_defaults=True, tag=1, tag_field="form", gc=False):
    """`id`, `system`, `entity` and `found_by` come from its identifier, and the other fields from its body."""

    number: int
    id: str | None
    system: str | None
    entity: str | None
    found_by: MappingTarget | None
    new_system: str | None
    new_entity: str | None
    target: MappingTarget | None
    url: str | None = None
    description: str | None = None
    last_sync_date: int | None = None
    action: str | None = None
    failed: bool = False

    @property
    def kind(self) -> int:
        return MAPPING


Command = ResourceCommand | MappingCommand


class Chunk(msgspec.Struct, array_like=True):
    commands: list[Command]
    problems: list[Problem]
    count: int
    """How many commands have been read so far, these included."""
    fraction: float
    fatal: bool = False
    """The rest of the file cannot be read."""
    unchanged_numbers: list[int] = []
    unchanged_assets: list[int] = []
    """The commands that were left out because they are `known`, and what each is about."""


class Reading(NamedTuple):
    """How a source is turned into chunks."""

    model: Model
    chunk_size: int
    strict: bool = False
    known: Known | None = None
    """The commands to leave out. If this is given, the others come with their fingerprints."""
