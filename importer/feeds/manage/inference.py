"""Targets for some sample records: a key, a name, the columns that have an attribute type, and children."""

import re
from collections.abc import Iterator
from itertools import chain, combinations
from typing import Any

from importer.feeds.expressions.expression import CONTEXT, Data, Expression, Steps, as_list, column_expression
from importer.feeds.expressions.keys import text_of
from importer.model import values
from importer.model.entry import ATTRIBUTE_TYPES, Entry
from importer.model.model import Model
from importer.report.problem import Fault
from importer.report.wording import listing, quote

Columns = dict[Steps, list[Any]]
"""Each column's value in each record."""

_MOST_COLUMNS = 300
_KEY_WORDS = ("^(id|uuid|guid|key|pk)$", "(id|key|code)$", "name|title")
_NAME_WORDS = ("^(name|fullname|title|label|term)$", "name$")
_SYNONYMS = {"comment": "description", "notes": "note", "summary": "description"}


class TargetInference:
    def __init__(self, model: Model, domain: Data, depth: int, *, has_repeats: bool) -> None:
        self._types = {_word((entry.name,)): entry for entry in model.section(ATTRIBUTE_TYPES)}
        self._domain, self._depth, self._has_repeats = domain, depth, has_repeats
        self._names: set[str] = set()
        self.notes: list[str] = []

    def root(self, records: list[Data]) -> Data:
        if not records:
            raise Fault("not-found", "the source has no record to infer a feed from")
        target = self._target("record", [(0, record) for record in records], None, 1)
        if target is None:
            raise Fault("not-found", "no columns tell the records apart, so there is no key to infer")
        return target

    def _target(self, title: str, family: list[tuple[int, Data]], parent: Data | None, level: int) -> Data | None:
        """`family` has each record with the number of its parent."""
        if not self._has_repeats:
            family = list({(number, text_of(record)): (number, record) for number, record in family}.values())
        columns = self._columns([record for _, record in family])
        groups = [number for number, _ in family]
        key = self._key(columns, groups)
        if key is None:
            return None
        name = self._name(columns, groups, key)
        target: Data = {"name": self._unique(title), "key": [column_expression(steps) for steps in key]}
        target["set"] = fields = {"name": name, "type.name": "Data Asset", "domain": self._domain}
        if parent:
            target["key"][:0] = [f"_parent.{part}" for part in parent["key"]]
            above = re.sub(r'\{((?:"(?:\\.|[^"\\])*"|[^}])*)\}', r"{_parent.\1}", parent["set"]["name"])
            fields["name"] = f"{above} > {target['name']} > {name}"
            fields |= {"displayName": name, "relations.DataAssetGroupsDataAsset:SOURCE": "{_parent._ref}"}
        left, children = [], []
        for steps, cells in columns.items():
            expression = column_expression(steps)
            if child := self._child(steps, cells, target, level):
                children.append({"name": child["name"], "each": expression} | child)
            elif (field := self._field(steps, cells)) and field not in fields:
                fields[field] = f"{{{expression}}}"
            elif steps not in key and f"{{{expression}}}" not in name:
                left.append(quote(".".join(steps)))
        if left:
            self.notes.append(f"Not mapped in {quote(target['name'])}: {listing(left, most=50)}.")
        return target | ({"targets": children} if children else {})

    def _child(self, steps: Steps, cells: list[Any], parent: Data, level: int) -> Data | None:
        family = [(number, item) for number, cell in enumerate(cells) if isinstance(cell, list) for item in cell]
        if level < self._depth and family and all(isinstance(item, dict) for _, item in family):
            return self._target(steps[-1], family, parent, level + 1)
        return None

    def _columns(self, records: list[Data]) -> Columns:
        paths = list(dict.fromkeys(steps for record in records for steps in self._paths(record, ())))[:_MOST_COLUMNS]
        opened = {steps[:-1] for steps in paths}
        return {s: list(map(Expression(column_expression(s)).value, records)) for s in paths if s not in opened}

    def _paths(self, record: Data, steps: Steps) -> Iterator[Steps]:
        for name, value in record.items():
            if isinstance(value, dict) and name not in CONTEXT and len(steps) + 1 < self._depth:
                yield from self._paths(value, (*steps, name))
            elif name and name not in CONTEXT:
                yield (*steps, name)

    def _key(self, columns: Columns, groups: list[int]) -> tuple[Steps, ...] | None:
        filled = _by_words([steps for steps, cells in columns.items() if _is_filled(cells)], _KEY_WORDS, others=True)
        if self._has_repeats:  # a change stream repeats its keys, so only a column's name can tell
            return tuple(filled[:1]) or None
        keys = chain(combinations(filled, 1), combinations(filled[:8], 2), combinations(filled[:6], 3), [tuple(filled)])
        # Columns that are named like keys beat one that merely happens to be unique in the sample.
        named = set(_by_words(filled, _KEY_WORDS)) | set(filled[:1]) | set([s for s in columns if s in filled][:2])
        for key in sorted(keys, key=lambda key: not named.issuperset(key)):
            if key and _is_unique(groups, [columns[steps] for steps in key]):
                return tuple(steps for steps in columns if steps in key)
        return None

    def _name(self, columns: Columns, groups: list[int], key: tuple[Steps, ...]) -> str:
        """The template for an asset's name, which must be unique in its domain."""
        by_key = ", ".join(f"{{{column_expression(steps)}}}" for steps in key)
        for steps in _by_words([steps for steps, cells in columns.items() if _is_filled(cells)], _NAME_WORDS)[:1]:
            if self._has_repeats or _is_unique(groups, [columns[steps]]):
                if len(key) == 1:
                    return f"{{{column_expression(steps)}}}"
            elif steps not in key:
                return f"{{{column_expression(steps)}}} ({by_key})"
        return by_key

    def _field(self, steps: Steps, cells: list[Any]) -> str | None:
        word = _word(steps)
        given = [one for cell in cells for one in as_list(cell) if one not in (None, "")]
        if word in ("tags", "labels") and all(isinstance(one, str) and len(one) <= 255 for one in given):
            return "tags"
        attribute = self._types.get(word) or self._types.get(_SYNONYMS.get(word, ""))
        return f"attributes.{attribute.name}" if attribute and _accepts(attribute, given) else None

    def _unique(self, title: str) -> str:
        name = re.sub(r"[^A-Za-z0-9_]+", "_", title)[:40]
        while name in self._names:
            name += "_"
        self._names.add(name)
        return name


def _word(steps: Steps) -> str:
    return re.sub(r"[\W_]", "", "".join(steps[len(steps) > 1 and steps[0] == "value" :])).casefold()


def _by_words(columns: list[Steps], patterns: tuple[str, ...], *, others: bool = False) -> list[Steps]:
    ordered = (
        steps for pattern in (*patterns, *[""] * others) for steps in columns if re.search(pattern, _word(steps))
    )
    return list(dict.fromkeys(ordered))


def _is_filled(cells: list[Any]) -> bool:
    return all(type(cell) in (str, int, float) and cell != "" for cell in cells)


def _is_unique(groups: list[int], columns: list[list[Any]]) -> bool:
    return len(set(zip(groups, *(map(text_of, cells) for cells in columns), strict=True))) == len(groups)


def _accepts(attribute: Entry, given: list[Any]) -> bool:
    convert = values.converter(attribute)
    try:
        for value in given:
            convert(text_of(value))
    except Fault:
        return False
    return True
