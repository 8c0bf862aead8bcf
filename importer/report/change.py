"""The net change of one resource, relation, mapping or model entry in a job, by field."""

from typing import Any, Literal, get_args

import msgspec

Action = Literal["added", "updated", "removed"]
ACTIONS: tuple[Action, ...] = get_args(Action)


class Change(msgspec.Struct, rename="camel"):
    resource_type: str
    action: Action
    name: str
    """The resource in words: its name path, its external pair, or a relation's two ends."""
    fields: dict[str, dict[str, Any]]
    """For each field that changed, its value `before` and `after`; None where there is none."""
    id: str | None = None
    """In a dry run, a new resource has a provisional id."""

    def to_dict(self) -> dict[str, Any]:
        result: dict[str, Any] = msgspec.to_builtins(self)
        return result
