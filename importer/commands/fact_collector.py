"""A command's attributes, tags and owners, as facts."""

from collections.abc import Callable
from typing import Any, NamedTuple

from importer.commands.binder import Binder, Raw
from importer.model import entry as sections
from importer.model import facts, values
from importer.model.assuming import AssumingModel
from importer.model.entry import Entry
from importer.model.values import as_text
from importer.report.problem import Fault, pointer
from importer.report.wording import quote


class _Attribute(NamedTuple):
    key: str
    convert: Callable[[values.Scalar], str]
    type: Entry


class FactCollector:
    """Collects the facts of one command after another."""

    def __init__(self, binder: Binder) -> None:
        self._binder = binder
        self._attributes: dict[str, _Attribute] = {}
        self._assuming = binder.model if isinstance(binder.model, AssumingModel) else None
        self.facts: facts.Facts = {}
        self.blanks: tuple[tuple[str, str], ...] = ()

    def start(self) -> None:
        self.facts = {}
        self.blanks = ()

    def _state(self, key: str, stated: list[str], listed: list[Any], *steps: str) -> None:
        """`[]` clears a key, while a list of only blanks states nothing."""
        if stated or not listed:
            self.facts[key] = sorted({*stated, *self.facts.get(key, ())})
        else:
            self.blanks += ((key, pointer(*steps)),)

    def text(self, key: str, text: str | None) -> None:
        if text is not None:
            self.facts[key] = [text] if text else []

    def tags(self, listed: list[Any] | None) -> None:
        if listed is not None:
            self._state(facts.TAGS, [str(tag) for tag in listed if not _is_blank(tag)], listed, "tags")

    def owners(self, raw: Raw | None) -> None:
        for name, listed in (raw or {}).items():
            path = pointer("responsibilities", name)
            if listed is None:
                continue
            role = self._binder.entry(sections.ROLES, name, path)
            owners = [
                str(self._binder.named(section, owner[field], f"{path}/{index}/{field}"))
                for index, owner in enumerate(listed)
                for field, section in (("user", sections.USERS), ("userGroup", sections.USER_GROUPS))
                if owner and owner.get(field)
            ]
            if role:
                self._state(f"{facts.OWNERS}{role.pk}", owners, listed, "responsibilities", name)

    def attributes(self, raw: Raw) -> None:
        for name, listed in raw.items():
            if listed is None:
                continue
            attribute = self._attributes.get(name) or self._look_up(name)
            if attribute is None:
                continue
            key, convert, _ = attribute
            # Nearly every attribute is one [{"value": "text"}]. Without this shortcut, checking takes 45% longer.
            if len(listed) == 1 and type(item := listed[0]) is dict and len(item) == 1 and key not in self.facts:
                value = item.get("value")
                if value is not None and value != "" and self._assuming is None:
                    try:
                        self.facts[key] = [value if convert is as_text and type(value) is str else convert(value)]
                        continue
                    except Fault:
                        pass
            self._state(key, self._values(attribute, name, listed), listed, "attributes", name)

    def _look_up(self, name: str) -> _Attribute | None:
        entry = self._binder.entry(sections.ATTRIBUTE_TYPES, name, pointer("attributes", name))
        if entry is None:
            return None
        if self._binder.strict and entry.kind == "date":
            message = "Collibra does not document how an import spells a date; its Core API takes milliseconds"
            self._binder.notice("date", message, pointer("attributes", name))
        self._attributes[name] = _Attribute(f"{facts.ATTRIBUTE}{entry.pk}", values.converter(entry), entry)
        return self._attributes[name]

    def _values(self, attribute: _Attribute, name: str, listed: list[Any]) -> list[str]:
        given: list[tuple[Any, tuple[str | int, ...]]] = []
        for index, item in enumerate(listed):
            if not isinstance(item, dict):
                given.append((item, (index,)))
                continue
            given.append((item.get("value"), (index, "value")))
            if selections := item.get("values"):
                if attribute.type.kind not in (values.MULTI_VALUE, None):
                    message = (
                        f'{quote(attribute.type.name)} is no multi-value list; give each value as {{"value": ...}}'
                    )
                    self._binder.fail(Fault("bad-value", message), pointer("attributes", name, index, "values"))
                given += [(value, (index, "values", n)) for n, value in enumerate(selections)]
        stated = []
        for value, steps in given:
            if _is_blank(value):
                continue
            if self._assuming:
                self._assuming.observe(attribute.type, [value] if "values" in steps else value)
            try:
                stated.append(attribute.convert(value))
            except Fault as fault:
                self._binder.fail(fault, pointer("attributes", name, *steps))
        return stated


def _is_blank(value: Any) -> bool:
    return value is None or value in ("", {})
