"""Binding the parts that commands share: identifiers become `Ref`s, and names in the model become `pk`s."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from importer.commands.reference import Link, Ref, pack
from importer.model import entry as sections
from importer.model.entry import NOUNS, Entry
from importer.model.model import PUBLIC_ID, Match, Model, UnknownEntry
from importer.report.problem import Fault, Problem, pointer, portability
from importer.report.wording import quote

Raw = dict[str, Any]
T = TypeVar("T")

_DIRECTIONS = {"TARGET": True, "SOURCE": False}


class Binder:
    """Gathers every problem of the command at hand.

    It remembers what it has bound, since neighbours are alike. Checking the benchmark's commands takes 30% longer
    without `_named`, 20% without `_last_relations`, and 10% without `_last_domain`.
    """

    def __init__(self, model: Model, problems: list[Problem], *, strict: bool = False) -> None:
        self.model = model
        self.strict = strict
        self.problems = problems
        self.number = 0
        self._match = cache(self._find)
        self._named: dict[tuple[str, Any], int] = {}
        self._relation_keys: dict[str, tuple[int, bool | None]] = {}
        self._last_domain: tuple[Raw | None, Ref | None] = (None, None)
        self._last_relations: tuple[Raw | None, bytes] = (None, b"")
        self.warned: set[str] = set()
        """The kinds of warning that have been given. A file gets one of each."""

    def fail(self, fault: Fault, path: str) -> None:
        self.problems.append(fault.problem(self.number, path))

    def warn(self, kind: str, message: str, path: str) -> None:
        if kind not in self.warned:
            self.warned.add(kind)
            self.problems.append(portability(kind, message, self.number, path))

    def notice(self, kind: str, message: str, path: str) -> None:
        """About something that only some tenants may accept."""
        if kind not in self.warned:
            self.warned.add(kind)
            self.problems.append(Problem("tenant", message, "notice", command=self.number, path=path, cause=kind))

    def _find(self, section: str, key: str, parent: int) -> Match | Fault:
        try:
            if section == sections.RELATION_TYPES:
                return self.model.find_relation_type(key)
            return self.model.find(section, key, parent)
        except Fault as fault:
            return fault.with_traceback(None)

    def entry(self, section: str, key: str, path: str, parent: int = 0) -> Entry | None:
        """The entry that a key names; None, with a problem, if there is not exactly one."""
        match = self._match(section, key, parent)
        if isinstance(match, Fault):
            self.fail(match, path)
            return None
        if not match.exact:
            spelling = quote(self.model.label(match.entry))
            self.warn("case", f"{quote(key)} is taken as {spelling}; Collibra needs the exact letter case", path)
        if self.strict and key == match.entry.public_id and (key != match.entry.name or match.entry.source):
            self.warn("public id", f'Collibra needs "publicId", or {PUBLIC_ID} in a key, to find {quote(key)}', path)
        return match.entry

    def named(self, section: str, raw: Raw | None, path: str) -> int:
        """The `pk` of a type, status, user or group given as an object, or 0."""
        if not raw:
            return 0
        if len(raw) == 1 and (known := self._named.get((section, raw.get("name")))):
            return known
        keys = [
            (raw[field] if field != "publicId" else f"PUBLIC_ID:{raw[field]}", field)
            for field in ("id", "publicId", "name", "userName")
            if raw.get(field)
        ]
        if len(keys) > 1:
            self.warn_of_several_forms(path)
            known_keys = [key for key in keys if self._is_known(section, key[0])]
            keys = known_keys or keys[-1:]
        entries = {entry.pk: entry for key, field in keys if (entry := self.entry(section, key, f"{path}/{field}"))}
        if len(entries) > 1:
            names = " and ".join(quote(entry.name) for entry in entries.values())
            self.fail(Fault("conflict", f"this names more than one {NOUNS[section]}: {names}"), path)
        pk = next(iter(entries), 0)
        if pk and raw.keys() == {"name"}:
            self._named[section, raw["name"]] = pk
        return pk

    def _is_known(self, section: str, key: str) -> bool:
        try:
            Model.find(self.model, section, key)  # the plain look-up, which assumes nothing
        except Fault as fault:
            return not isinstance(fault, UnknownEntry)
        return True

    def warn_of_several_forms(self, path: str) -> None:
        self.warn("forms", "this identifier has several forms, and Collibra takes exactly one", path)

    def community(self, raw: Raw | None, path: str) -> Ref | None:
        return self.ref(raw, path) if raw else None

    def domain(self, raw: Raw | None, path: str) -> Ref | None:
        if not raw:
            return None
        if raw != self._last_domain[0]:
            ref = self.ref(raw, path, self.community(raw.get("community"), f"{path}/community"))
            if ref.container is None and ref.id is None and ref.pair is None:
                self.warn("bare domain", "Collibra needs a domain's community beside its name", path)
            self._last_domain = (raw, ref)
        return self._last_domain[1]

    def asset(self, raw: Raw, path: str) -> Ref:
        domain = raw.get("domain")
        if domain is None:
            return self.ref(raw, path)
        container = self.domain(domain, f"{path}/domain")
        if len(raw) == 2 and "name" in raw:
            return Ref(raw["name"], container)
        return self.ref(raw, path, container)

    def complex_relation(self, raw: Raw, path: str, type: int = 0) -> Ref:
        legs = self.links(raw.get("relations"), f"{path}/relations", lambda key, here: self.leg_key(key, here, type))
        if raw.get("relations") is not None and not raw.get("id") and not raw.get("externalEntityId"):
            self.require_legs(raw["relations"], f"{path}/relations")
        return self.ref(raw, path, legs=tuple(leg for leg in legs if leg.targets))

    def require_legs(self, raw: Raw, path: str) -> None:
        if not any(any(targets or ()) for targets in raw.values()):
            self.fail(Fault("schema", "a complex relation that is identified by its legs needs at least one"), path)

    def ref(self, raw: Raw, path: str, container: Ref | None = None, legs: tuple[Link, ...] = ()) -> Ref:
        name, id = raw.get("name"), raw.get("id")
        entity, system = raw.get("externalEntityId"), raw.get("externalSystemId")
        pair = (entity_text(entity), system) if system and entity is not None else None
        if len(raw) > 1 and (id is not None) + (pair is not None) + bool(name or legs or container) > 1:
            self.warn_of_several_forms(path)
        return Ref(name, container, pair, id and id.lower(), legs)

    def relations(self, raw: Raw) -> bytes:
        """An asset's links, packed."""
        if raw != self._last_relations[0]:
            known_problems = len(self.problems)
            packed = pack(self.links(raw, "/relations", self._relation_key))
            self._last_relations = (raw if len(self.problems) == known_problems else None, packed)
        return self._last_relations[1]

    def _relation_key(self, key: str, path: str) -> tuple[int, bool | None] | None:
        if key not in self._relation_keys:
            name, outgoing = _split_direction(key)
            if outgoing is None and key.removeprefix(PUBLIC_ID).count(":") in (1, 4):
                message = f"a relation key ends in :TARGET or :SOURCE, not {quote(':' + key.rpartition(':')[2])}"
                self.fail(Fault("bad-value", message, cause=key), path + pointer(key))
                return None
            entry = self.entry(sections.RELATION_TYPES, name, path + pointer(key))
            if entry is None:
                return None
            self._relation_keys[key] = (entry.pk, outgoing)
        return self._relation_keys[key]

    def leg_key(self, key: str, path: str, complex_relation_type: int) -> tuple[int, bool | None] | None:
        name, outgoing = _split_direction(key)
        if outgoing is False:
            message = "a leg's assets are its targets; write :TARGET, or no direction"
            self.fail(Fault("bad-value", message), path + pointer(key))
            return None
        entry = self.entry(sections.LEG_TYPES, name, path + pointer(key), complex_relation_type)
        return (entry.pk, True) if entry else None

    def links(
        self, raw: Raw | None, path: str, bind_key: Callable[[str, str], tuple[int, bool | None] | None]
    ) -> tuple[Link, ...]:
        if not raw:
            return ()
        links = []
        for key, listed in raw.items():
            if listed is not None and (bound := bind_key(key, path)) and (any(listed) or not listed):
                known_problems = len(self.problems)
                targets = [self.asset(target, path) if target else None for target in listed]
                links.append(Link(bound[0], bound[1], key, tuple(targets)))
                for warning in self.problems[known_problems:]:  # the path is built only when it is needed
                    warning.path = path + pointer(key)
        return tuple(links)


def entity_text(entity: Any) -> str:
    """An entity id as text: JSON may hold 17, or 17.0, for "17"."""
    return entity if isinstance(entity, str) else str(int(entity))


def _split_direction(key: str) -> tuple[str, bool | None]:
    name, _, direction = key.rpartition(":")
    # In a key of four names, the last is an asset type even if it is called "Source".
    if name and direction.upper() in _DIRECTIONS and name.count(":") != 2:
        return name, _DIRECTIONS[direction.upper()]
    return key, None
