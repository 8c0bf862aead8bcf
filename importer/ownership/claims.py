"""An author's claim on a resource: the values that it states, and those that it wrote.

A *value* is a key and a text: one of the resource's facts, or one of its five fields. A value that no author owns
was written by hand.
"""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple, Self

from msgspec.structs import replace
from pyroaring import BitMap64

from importer.commands.resource import CONTAINER, DISPLAY_NAME, NAME, STATUS, TYPE
from importer.kinds import COMMUNITY
from importer.model import facts
from importer.model.model import Model
from importer.spool import bitmap
from importer.store import queries
from importer.store.rows import Claim, Mapping, Resource, name_key
from importer.store.store import Store

Values = set[tuple[str, str]]

FIELDS = (NAME, CONTAINER, DISPLAY_NAME, TYPE, STATUS)
"""In the order of a `Claim`'s columns."""
TARGET = "target"
"""The key for a mapping's resource. An author has claims on mappings too."""
UNKNOWN = ""
"""Among the `earlier` values of a field: the author may have stated anything there."""
_SHIFT = 36  # a claim's `pk` holds its author's slot above this many bits, and its resource's `pk` below


def field_values(row: Resource | Claim) -> Values:
    fields = (row.name, row.parent, row.display_name, row.type, row.status)
    return {(key, str(value)) for key, value in zip(FIELDS, fields, strict=True) if value}


def fact_values(text: str) -> Values:
    return facts.pairs(facts.decode(text))


def values_of(resource: Resource) -> Values:
    return fact_values(resource.facts) | field_values(resource)


def with_values(resource: Resource, values: Values) -> Resource:
    """With exactly these facts. A field that is not among the values stays as it is."""
    fields = {key: value for key, value in sorted(values) if key in FIELDS}
    name, parent = fields.get(NAME, resource.name), int(fields.get(CONTAINER, resource.parent))
    return replace(
        resource,
        name=name,
        name_key=name_key(name) or None,
        parent=parent,
        scope=0 if resource.kind == COMMUNITY else parent or resource.scope,
        display_name=fields.get(DISPLAY_NAME, resource.display_name),
        type=int(fields.get(TYPE, resource.type)),
        status=int(fields.get(STATUS, resource.status)),
        facts=facts.from_pairs(value for value in values if value[0] not in FIELDS),
    )


def mapping_values(mapping: Mapping) -> Values:
    fields = {TARGET: mapping.resource, "url": mapping.url, "description": mapping.description}
    return {(key, str(value)) for key, value in fields.items() if value}


def in_lists(values: Values) -> Values:
    """The values that belong to attributes, roles and legs."""
    return {value for value in values if facts.entry_of(value[0])}


def under(key: str, values: Values) -> set[str]:
    return {value for of_key, value in values if of_key == key}


def keys_in(values: Values) -> set[str]:
    return {key for key, _ in values}


def defaults_of(resource: Resource, model: Model, said: Values) -> Values:
    """The default display name and status, which count as nobody's work.

    If the author has `said` something for one of these fields, a default there is someone's edit, and is left out.
    """
    defaults = {(DISPLAY_NAME, name) for name in (resource.name, *under(NAME, said))}
    spoken_of = keys_in(said)
    return {value for value in (*defaults, (STATUS, str(model.default_status))) if value[0] not in spoken_of}


class Claimed(NamedTuple):
    """A `Claim` as sets of values."""

    stated: Values
    """In the running cycle or, if that has not listed the resource yet, in the last one that did."""
    owned: Values
    """What the author wrote, adopted or shares with its writer. It may change or withdraw only these.
    One that is not there has been displaced by an edit."""
    earlier: Values
    """What it stated before, and has not repeated. Stating one again is not new, so it replaces no edit."""

    @classmethod
    def of(cls, claim: Claim | None) -> Self:
        if claim is None:
            return cls(set(), set(), set())
        stated = fact_values(claim.stated) | field_values(claim)
        owned = fact_values(claim.owned) if claim.owned else stated
        return cls(stated, owned, fact_values(claim.earlier) if claim.earlier else set())

    @property
    def said(self) -> Values:
        return self.stated | self.earlier

    @property
    def standing(self) -> Values:
        """The author's values that would be on the resource if nobody had edited it."""
        return self.owned | in_lists(self.stated)

    def row(self, pk: int) -> Claim:
        # A field that one cycle states in several ways does not fit its column, and stays among the facts.
        columns = {key: values.pop() for key in FIELDS if len(values := under(key, self.stated)) == 1}
        return Claim(
            pk,
            stated=facts.from_pairs(self.stated - columns.items()),
            name=columns.get(NAME, ""),
            parent=int(columns.get(CONTAINER, 0)),
            display_name=columns.get(DISPLAY_NAME, ""),
            type=int(columns.get(TYPE, 0)),
            status=int(columns.get(STATUS, 0)),
            owned="" if self.owned == self.stated else facts.from_pairs(self.owned),
            earlier=facts.from_pairs(earlier) if (earlier := self.earlier - self.stated) else "",
        )


class Author(NamedTuple):
    """A sync as the applier sees it: a writer that remembers what it wrote, like a Kubernetes field manager."""

    slot: int
    """A small number of its own, which is part of its claims' keys."""
    lists: BitMap64
    """The resources, relations and mappings that its source still lists."""
    owns: BitMap64
    """Those that it created, adopted or shares with their creator."""
    precedence: int = 0
    """See `importer.ownership.precedence`."""

    @property
    def base(self) -> int:
        """Add a resource's `pk` to get that of the claim on it."""
        return self.slot << _SHIFT

    def claims(self, store: Store, resources: Iterable[int]) -> dict[int, Claim]:
        """By resource."""
        base = self.base
        return {claim.pk - base: claim for claim in store.find(Claim, "pk", [base + pk for pk in resources])}

    def each_claim(self, store: Store, resources: Iterable[int]) -> Iterator[Claim]:
        """For any number of resources. It is safe to write in between."""
        return store.rows(Claim, (self.base + pk for pk in resources))

    def claimed(self, store: Store, *, unsettled: bool = False) -> BitMap64:
        """The resources on which it has a claim; if `unsettled`, one that holds more than what is stated."""
        claims = queries.claims_between(store, self.base, self.base + (1 << _SHIFT), unsettled=unsettled)
        return bitmap(pk - self.base for pk in claims)


def resources_of(claims: BitMap64) -> BitMap64:
    """What the claims with these keys are on, whoever their authors."""
    return bitmap(pk % (1 << _SHIFT) for pk in claims)


def standing_claims(store: Store, authors: Iterable[Author], resources: Collection[int]) -> dict[int, list[Claimed]]:
    """By resource, the claims of those authors that still list it."""
    found: dict[int, list[Claimed]] = {pk: [] for pk in resources}
    for author in authors:
        for pk, claim in author.claims(store, author.lists & BitMap64(resources)).items():
            found[pk].append(Claimed.of(claim))
    return found


def wanted_by(claims: Iterable[Claimed]) -> Values:
    return set().union(*(claimed.stated | claimed.owned for claimed in claims))
