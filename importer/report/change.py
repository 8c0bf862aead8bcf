"""The net change of one resource, relation, mapping or model entry in a job, by field."""

from typing import Any, Literal, Self, get_args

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


class FlatChange(msgspec.Struct, array_like=True, gc=False):
    """A `Change` in a form that is quicker to make and to store. In an update, both sides have the same fields."""

    resource_type: str
    action: Action
    name: str
    before: dict[str, Any]
    after: dict[str, Any]
    id: str | None

    @classmethod
    def of(cls, change: Change) -> Self:
        before, after = (
            {} if change.action == lacking else {field: values[side] for field, values in change.fields.items()}
            for side, lacking in (("before", "added"), ("after", "removed"))
        )
        return cls(change.resource_type, change.action, change.name, before, after, change.id)

    def by_field(self) -> Change:
        before, after = self.before, self.after
        fields = {field: {"before": before.get(field), "after": after.get(field)} for field in after or before}
        return Change(self.resource_type, self.action, self.name, fields, self.id)
