"""One resource's net change in a job, by field."""

from typing import Any, Literal

import msgspec


class Change(msgspec.Struct, rename="camel"):
    resource_type: str
    action: Literal["added", "updated", "removed"]
    name: str
    """The resource in words: its name path, its external pair, or a relation's two ends."""
    fields: dict[str, dict[str, Any]]
    """For each field that changed, its value `before` and `after`; None where there is none."""

    def to_dict(self) -> dict[str, Any]:
        result: dict[str, Any] = msgspec.to_builtins(self)
        return result
