"""A target's `set`, compiled to a function from a record to the fields of a command."""

from collections.abc import Callable
from typing import Any

from importer.feeds.expressions.expression import Data, Expression, Steps, TextTemplate, as_list
from importer.feeds.expressions.keys import text_of
from importer.report.problem import Fault, pointer
from importer.report.wording import quote

Render = Callable[[Data], Any]

KEYED = ("attributes", "relations", "responsibilities")
"""Fields that hold a list under each of some names."""
_OBJECTS = {"domain", "community", "parent", "type", "status", "complexRelationType", "user", "userGroup"}
_OBJECTS |= {"asset", "complexRelation"}


class CommandTemplate:
    def __init__(self, fields: Data, system: str, where: str, faults: list[Fault]) -> None:
        self._system, self._faults = system, faults
        self.places: dict[Steps, str] = {(): where}
        """Where the feed file states each part of the command."""
        self.expressions: dict[Steps, list[Expression]] = {}
        """By the part of the command that they fill."""
        self.fields: Data = {}
        for key, value in fields.items():
            self._put((), key, value, where + pointer(key))
        if "identifier" in self.fields:
            message = 'a target\'s "key" makes its identifier; give "name" and "domain" as fields'
            faults.append(Fault("schema", message, self.places["identifier",]))
        self._constant: Data = {"resourceType": "Asset"}
        self._varying: list[tuple[str, Render]] = []
        for name, value in self.fields.items():
            render = self._compile(value, (name,))
            if any(steps[0] == name for steps in self.expressions):
                self._varying.append((name, render))
            elif (constant := render({})) is not None:
                self._constant[name] = constant
        self.is_asset = self.fields.get("resourceType", "Asset") == "Asset"
        self.has_constant_type = not self._varies(("resourceType",))

    def render(self, data: Data) -> Data:
        """The command shares its constant values with others, so a caller must not change them in place."""
        command = self._constant.copy()
        for name, render in self._varying:
            if (value := render(data)) is not None:
                command[name] = value
        return command

    def skeleton(self) -> Data:
        """The command with only its constant parts, which can be checked without a record."""
        command = dict.fromkeys(self.fields) | self._constant
        for name in KEYED:
            if isinstance(lists := self.fields.get(name), dict):
                command[name] = {
                    key: [] if self._varies((name, key)) else self._compile(value, (name, key))({})
                    for key, value in lists.items()
                }
        return command

    def place(self, steps: Steps) -> str:
        return self.places.get(steps) or self.place(steps[:-1])

    def _varies(self, part: Steps) -> bool:
        return any(steps[: len(part)] == part for steps in self.expressions)

    def _put(self, parent: Steps, key: str, value: Any, where: str) -> None:
        """Dotted keys nest, and merge with nested ones."""
        first, dot, rest = key.partition(".")
        if len(parent) == 1 and parent[0] in KEYED:
            first, dot = key, ""
        steps = (*parent, first)
        holder = self.fields
        for step in parent:
            holder = holder[step]
        self.places.setdefault(steps, where)
        is_object = bool(dot) or isinstance(value, dict)
        if first in holder and not (is_object and isinstance(holder[first], dict)):
            self._faults.append(Fault("conflict", f"{quote('.'.join(steps))} is set twice", where))
        elif not is_object:
            holder[first] = value
        else:
            holder.setdefault(first, {})
            if dot:
                self._put(steps, rest, value, where)
            for name, member in () if dot else value.items():
                self._put(steps, name, member, where + pointer(name))

    def _compile(self, value: Any, steps: Steps) -> Render:
        is_list = steps == ("tags",) or (len(steps) == 2 and steps[0] in KEYED)
        if is_list or isinstance(value, list):
            return self._list(value, steps)
        if isinstance(value, dict):
            return self._object(value, steps)
        if steps[-1] in _OBJECTS or (len(steps) == 1 and steps[0] in KEYED):
            return self._raw(value, steps)
        raw = self._raw(value, steps)
        return lambda data: (given or None) if type(given := raw(data)) is str or given is None else text_of(given)

    def _object(self, members: Data, steps: Steps) -> Render:
        renders = [(name, self._compile(member, (*steps, name))) for name, member in members.items()]

        def some(data: Data) -> Data | None:
            return {name: value for name, render in renders if (value := render(data)) is not None} or None

        def whole(data: Data) -> Data | None:
            """None if any member is null: part of an identifier would identify nothing, or something else."""
            values = {name: render(data) for name, render in renders}
            return None if None in values.values() else values

        return some if len(steps) == 1 and steps[0] in KEYED else whole

    def _list(self, given: Any, steps: Steps) -> Render:
        if given == []:
            return lambda data: []
        convert = text_of if steps == ("tags",) else attribute_value if steps[0] == "attributes" else None
        convert = convert if len(steps) <= 2 else None
        parts = [
            (self._object(item, (*steps, "")), None) if isinstance(item, dict) else (self._raw(item, steps), convert)
            for item in as_list(given)
        ]

        def render(data: Data) -> list[Any] | None:
            values = []
            for part, conversion in parts:
                value = part(data)
                for one in value if type(value) is list else (value,):
                    if one is not None and one != "":
                        values.append(conversion(one) if conversion else one)
            # An empty list would clear other people's values too; the sync withdraws its own.
            return values or None

        return render

    def _raw(self, value: Any, steps: Steps) -> Render:
        if not isinstance(value, str):
            return lambda data: value
        try:
            text = TextTemplate(value, self._system, self.place(steps))
        except Fault as fault:
            self._faults.append(fault)
            return lambda data: None
        if text.expressions:
            self.expressions.setdefault(steps, []).extend(text.expressions)
        return text.value


def attribute_value(value: Any) -> Data:
    return {"value": text_of(value) if type(value) is dict or type(value) is list else value}
