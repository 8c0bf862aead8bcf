"""Why a command cannot be applied yet."""

from importer.commands.reference import Ref
from importer.report.problem import Fault

Key = tuple[str | int | None, ...]
"""One way to find a resource: by id, by pair, or by name within a resolved scope."""


def key_for_pair(pair: tuple[str, str]) -> Key:
    return ("pair", *pair)


def key_for_name(kind: int, name: str, scope: int | None) -> Key:
    """A scope of None is any: a domain named without its community."""
    return ("name", kind, name, scope)


class Pending(Fault):
    """A fault that a later command may resolve. The command waits, and fails only if the fault outlasts the file."""

    keys: tuple[Key, ...] = ()
    """What is waited for: the command is worth another try when one of these is created or set free."""

    def awaiting(self, *keys: Key) -> "Pending":
        self.keys = keys
        return self


class Missing(Pending):
    """A reference that finds nothing. Its message is built only if it is reported, since suggestions are slow."""

    def __init__(self, kind: int | None, ref: Ref, scope: int | None, path: str, advice: str = "") -> None:
        super().__init__("not-found", advice, path)
        self.kind, self.ref, self.scope = kind, ref, scope
        self.is_subject = False
        self.lacks: tuple[str, ...] = ()
        self.keys = keys_of(kind, ref, scope) or (("legs", repr(ref.legs)),)


def keys_of(kind: int | None, ref: Ref, scope: int | None) -> tuple[Key, ...]:
    keys: list[Key] = []
    if ref.id:
        keys.append(("id", ref.id))
    if ref.pair:
        keys.append(key_for_pair(ref.pair))
    if ref.name and kind is not None:
        keys.append(key_for_name(kind, ref.name, scope))
    return tuple(keys)
