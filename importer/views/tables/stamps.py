"""What an exported row was made from: the stored row, the job that wrote it, and a digest of each cell.

A digest is of what a cell means, not of its text, so it holds however a spreadsheet spells the cell when it saves.
"""

import re
from binascii import a2b_base64, b2a_base64
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from typing import Any, NamedTuple, Self

import msgspec

from importer.kinds import COMMUNITY, CONTAINER_FIELD
from importer.model import entry as sections
from importer.model import values
from importer.model.model import Model
from importer.readers.tables.cells import STAMP_PREFIX
from importer.readers.tables.template import CONTAINER_FIELDS
from importer.report.problem import Fault
from importer.store import jobs, names, queries
from importer.store.rows import Relation, Resource
from importer.store.store import Store
from importer.views.commands import Raw
from importer.views.namer import Namer

ID, PAIR, NAME, CONTAINER, COMMUNITY_OF_DOMAIN, DOMAIN_TYPE = "id", "pair", "name", "in", "within", "domain type"
RELATION = "relations "
"""How the key of a relation's or a leg's cell starts."""

_KEY_BYTES, _VALUE_BYTES = 3, 6
_STAMP = re.compile(rf"{STAMP_PREFIX}([0-9]{{1,18}})\.([0-9a-f]{{8}})\.([0-9]{{1,18}})\.((?:[0-9A-Za-z+/]{{12}})+)")
_TEXTS = ("displayName", "description", "language", "dgcId", "externalEntityUrl", "lastSyncDate")
_TYPES = {"Domain": sections.DOMAIN_TYPES, "Asset": sections.ASSET_TYPES}
_encode = msgspec.json.Encoder().encode
_new_digest = blake2b(digest_size=_VALUE_BYTES).copy  # copying is faster than setting one up


class Cell(msgspec.Struct, gc=False):
    """What a command states of one field, attribute, role or relation: a table has that in one cell."""

    steps: tuple[str, ...]
    """The keys under which a command has it."""
    value: Any
    meaning: Any
    """The value in a form that is the same for all its spellings; false if there is none."""
    digest: bytes = b""
    """Of a stored cell, its `cell_digest`."""


Cells = dict[str, Cell]


class Stamp(NamedTuple):
    job: int
    """The number of the last job that wrote the row, or something that refers to it."""
    job_digest: str
    """A digest of that job's id, which tells the exported catalog from any other."""
    pk: int
    digests: set[bytes]
    """The `cell_digest` of each filled cell."""
    keys: set[bytes]
    """The digests of those cells' keys."""

    @classmethod
    def parse(cls, text: str) -> Self | None:
        if not (found := _STAMP.fullmatch(text)):
            return None
        data, size = a2b_base64(found[4]), _KEY_BYTES + _VALUE_BYTES
        digests = {data[at : at + size] for at in range(0, len(data), size)}
        return cls(int(found[1]), found[2], int(found[3]), digests, {digest[:_KEY_BYTES] for digest in digests})

    def had(self, key: str, cell: Cell | None) -> bool:
        """Whether a cell, or the lack of one, is as it was exported."""
        return cell_digest(key, cell.meaning) in self.digests if cell and cell.meaning else not self.was_filled(key)

    def had_just(self, stored: Cells) -> bool:
        """Whether a stored row is as it was exported."""
        return {cell.digest for cell in stored.values() if cell.digest} == self.digests

    def was_filled(self, key: str) -> bool:
        return _key_digest(key) in self.keys


def cell_digest(key: str, meaning: Any) -> bytes:
    """A cell's part of a stamp. An empty cell has none."""
    if not meaning:
        return b""
    digest = _new_digest()
    digest.update(_encode(meaning))
    return _key_digest(key) + digest.digest()


def stamp_text(job: int, job_digest: str, pk: int, cell_digests: list[bytes]) -> str:
    digests = b2a_base64(b"".join(sorted(cell_digests)), newline=False).decode()
    return f"{STAMP_PREFIX}{job}.{job_digest}.{pk}.{digests}"


@cache
def _key_digest(key: str) -> bytes:
    return blake2b(key.encode(), digest_size=_KEY_BYTES).digest()


class AddressNamer(Namer):
    """Identifies a resource as a table does, and adds its id as "uuid"."""

    def __init__(self, store: Store, model: Model) -> None:
        super().__init__(store, model)
        self._domain_names = Counter(names.domain_names(store))
        self._of_container = cache(lambda pk: self.identifier(self[pk]))

    def identifier(self, resource: Resource) -> Raw:
        identifier: Raw = {"uuid": resource.uuid, "name": resource.name}
        if resource.kind not in CONTAINER_FIELD or resource.kind == COMMUNITY:
            return identifier
        if resource.parent:
            return identifier | {CONTAINER_FIELD[resource.kind]: self._of_container(resource.parent)}
        # Some built-in domains have no known community.
        return identifier if self._domain_names[resource.name] == 1 else identifier | {"id": resource.uuid}


class Stamper:
    """Finds the jobs that stamps name, and breaks a table's commands into cells that can be compared."""

    def __init__(self, store: Store, model: Model) -> None:
        self._store, self._model = store, model
        self.namer = AddressNamer(store, model)
        self._entry, self._relation = cache(model.get), cache(self._find_relation)
        self._converter = cache(lambda pk: values.converter(model[pk]))
        self._job_digests: dict[int, str] = {}

    def job_digests(self, numbers: Iterable[int]) -> dict[int, str]:
        """The digests of jobs' ids, by number. Jobs that this catalog has not had are absent."""
        if wanted := set(numbers) - self._job_digests.keys():
            for job in jobs.numbered(self._store, wanted):
                self._job_digests[job.number] = blake2b(job.uuid.encode(), digest_size=4).hexdigest()
        return self._job_digests

    def last_referred(self, pks: list[int]) -> dict[int, int]:
        """By asset, the last job that wrote a relation to it, or a complex relation that holds it."""
        legs = queries.leg_rows(self._store, pks)
        holders = dict(self._store.pluck(Resource, "pk", {holder for _, holder in legs}, "pk job"))
        relations = self._store.pluck(Relation, "target", pks, "target job")
        return dict(sorted([*map(tuple, relations), *((asset, holders[holder]) for asset, holder in legs)]))

    def cells(self, command: Raw) -> Cells:
        kind, identifier = command["resourceType"], command.get("identifier", {})
        cells: Cells = {}
        if kind == "Mapping":
            cells[PAIR] = Cell((), None, [identifier.get("externalSystemId"), identifier.get("externalEntityId")])
        elif id := identifier.get("uuid") or identifier.get("id"):
            cells[ID] = Cell((), None, id.lower())
        if name := command.get("name") or identifier.get("name"):
            cells[NAME] = Cell(("name",), name, name)
        if (field := CONTAINER_FIELDS.get(kind)) and (container := command.get(field) or identifier.get(field)):
            cells[CONTAINER] = Cell((field,), container, [container.get("name"), container.get("id")])
            if community := container.get("community"):  # apart, since its column may have been deleted
                cells[COMMUNITY_OF_DOMAIN] = Cell((field,), container, community.get("name"))
        for field, value in command.items():
            if value is None or field in ("resourceType", "identifier"):
                continue
            if field in _TEXTS or (field == "syncAction" and kind == "Mapping"):
                cells[field] = Cell((field,), value, str(value).lower() if field == "dgcId" else str(value))
            elif field in ("type", "status", "complexRelationType"):
                section = sections.STATUSES if field == "status" else _TYPES.get(kind, sections.COMPLEX_RELATION_TYPES)
                cells[field] = Cell((field,), value, self.pk_of(section, value["name"]))
            elif field == "tags":
                cells[field] = Cell((field,), value, sorted(set(value)))
            elif field in ("attributes", "responsibilities", "relations"):
                for name, listed in value.items():
                    key, meanings = self._listed(kind, field, name, listed)
                    cells[f"{field} {key}"] = Cell((field, name), listed, sorted(set(meanings)))
        return cells

    def _listed(self, kind: str, field: str, name: str, listed: list[Raw]) -> tuple[object, Iterable[Any]]:
        if field == "relations":
            return self._relation(name, kind == "Asset"), map(address_of, listed)
        if field == "responsibilities":
            owners = (
                self.pk_of(sections.USERS if who == "user" else sections.USER_GROUPS, *owner.values())
                for item in listed
                for who, owner in item.items()
            )
            return self.pk_of(sections.ROLES, name), map(str, owners)
        texts = [text for item in listed for text in item.get("values") or [item.get("value")] if text]
        entry = self._entry(sections.ATTRIBUTE_TYPES, name)
        return (entry.pk, self.converted(entry.pk, texts)) if entry else (name, texts)

    def converted(self, attribute_type: int, texts: list[str]) -> list[str]:
        """An attribute's values in their stored spelling, or as they are if the type refuses one."""
        try:
            return list(map(self._converter(attribute_type), texts))
        except Fault:
            return texts

    def pk_of(self, section: str, name: str | None) -> int | str | None:
        """The key of a model entry. An unknown name is returned as it is, for the command's check to refuse."""
        entry = self._entry(section, name) if name else None
        return entry.pk if entry else name

    def _find_relation(self, key: str, is_of_asset: bool) -> str:
        name, _, direction = key.rpartition(":") if key.endswith((":TARGET", ":SOURCE")) else (key, "", "TARGET")
        with suppress(Fault):
            match = self._model.find_relation_type(name) if is_of_asset else self._model.find(sections.LEG_TYPES, name)
            return f"{match.entry.pk} {direction}"
        return key


def address_of(asset: Raw) -> tuple[str, ...]:
    domain = asset.get("domain", {})
    parts = asset.get("name"), domain.get("name"), domain.get("id"), domain.get("community", {}).get("name")
    return (*(part or "" for part in parts), asset.get("id", ""), asset.get("externalEntityId", ""))
