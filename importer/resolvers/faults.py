"""Why a command cannot be applied yet."""

from importer.commands.reference import Ref
from importer.report.problem import Fault

Key = tuple[str | int | None, ...]
"""One way to find a resource: by id, by pair, or by name within a resolved scope."""


def id_key(id: str) -> Key:
    return ("id", id)


def pair_key(pair: tuple[str, str]) -> Key:
    return ("pair", *pair)


def name_key(kind: int, name: str, scope: int | None) -> Key:
    """A scope of None is any: a domain named without its community."""
    return ("name", kind, name, scope)


class Pending(Fault):
    """A fault that a later command may heal: it counts only if it still stands when the file ends."""

    keys: tuple[Key, ...] = ()
    """What is waited for: the command is worth another try when one of these changes hands."""

    def awaiting(self, *keys: Key) -> "Pending":
        self.keys = keys
        return self


class Missing(Pending):
    """A reference that finds nothing. It is worded only if it comes to that, since suggestions are dear."""

    def __init__(self, kind: int | None, ref: Ref, scope: int | None, path: str, advice: str = "") -> None:
        super().__init__("not-found", advice, path)
        self.kind, self.ref, self.scope = kind, ref, scope
        self.is_subject = False
        self.keys = keys_of(kind, ref, scope) or (("legs", repr(ref.legs)),)


def keys_of(kind: int | None, ref: Ref, scope: int | None) -> tuple[Key, ...]:
    keys = []
    if ref.id:
        keys.append(id_key(ref.id))
    if ref.pair:
        keys.append(pair_key(ref.pair))
    if ref.name and kind is not None:
        keys.append(name_key(kind, ref.name, scope))
    return tuple(keys)
