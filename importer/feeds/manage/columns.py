"""A feed's source columns, and mapping them without editing its file."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import msgspec

from importer.errors import InputError
from importer.feeds.expressions.expression import Data
from importer.feeds.manage import defaults
from importer.feeds.mapping.assignments import ManualMapping
from importer.feeds.run.configuration import Configuration, StoredColumn
from importer.report.problem import Problem
from importer.report.wording import did_you_mean, quote
from importer.store.rows import Default
from importer.store.store import Store


class ColumnEdit(NamedTuple):
    """A change to one column's mapping. A field that is None stays as it is."""

    column: str
    target: str | None = None
    """An attribute type's name or id, or "" for none."""
    is_key: bool | None = None


def describe(config: Configuration) -> list[Data]:
    keys, assignments = config.keys(), config.assignments
    key_columns = {column for target in config.feed.targets for column in target.columns(keys[target.name])}
    fields: dict[str, dict[str, None]] = {}
    for target in config.feed.targets:
        for steps, expressions in target.template.expressions.items():
            for name in target.columns(expressions):
                fields.setdefault(name, {})[".".join((target.name, *filter(None, steps)))] = None

    def described(name: str, column: StoredColumn) -> Data:
        mapped = next(filter(None, (assignments.of(target, name) for target in assignments.owners(name))), None)
        return {
            "name": name,
            "type": column.type,
            "target": mapped.attribute.name if mapped else None,
            "mappedBy": mapped.origin if mapped else "set" if name in fields else None,
            "set": list(fields.get(name, ())),
            "key": name in key_columns,
            "change": column.change,
        }

    return [described(name, column) for name, column in config.columns.items()]


def edit(store: Store, config: Configuration, edits: Iterable[ColumnEdit], *, replace: bool, as_default: bool) -> None:
    """With `replace`, every column that is not given a target is unmapped. Key marks change only where given."""
    choices, edits = config.assignments.choices, list(edits)
    was_sound = not config.changes_of_identity(config.keys())
    for name in config.columns if replace else ():
        choices.setdefault(name, ManualMapping()).target = 0
    named = set()
    for one in edits:
        if one.column in named:
            raise InputError(Problem("bad-value", f"column {quote(one.column)} is given twice"))
        named.add(one.column)
        _choose(config, one)
    if was_sound and (changes := config.changes_of_identity(config.keys())):
        raise InputError(*(Problem("guard", change) for change in changes))
    config.save(store, mappings=msgspec.json.encode(choices).decode())
    described = {column["name"]: column for column in describe(config)}
    for one in edits if as_default else ():
        _save_as_default(store, config, described[one.column])


def _choose(config: Configuration, one: ColumnEdit) -> None:
    assignments, name = config.assignments, quote(one.column)
    if one.column not in config.columns:
        advice = did_you_mean(one.column, config.columns)
        raise InputError(Problem("not-found", f"feed {quote(config.feed.name)} has seen no column {name}{advice}"))
    owners = assignments.owners(one.column)
    choice = assignments.choices.setdefault(one.column, ManualMapping())
    if one.target:
        attribute = defaults.attribute_type(config.model, one.target)
        holder = one.column.rpartition(".")[0]
        if not owners or (
            holder != owners[0].prefix[:-1] and getattr(config.columns.get(holder), "type", "") == "array"
        ):
            raise InputError(Problem("conflict", f"no target makes an asset of the records that have {name}"))
        if all(assignments.is_stated(target, attribute) for target in owners):
            raise InputError(
                Problem("conflict", f'the feed file gives {quote(attribute.name)} under "set", which comes first')
            )
        choice.target = attribute.pk
    elif one.target is not None:
        choice.target = 0
    if one.is_key is not None:
        if all(target.key for target in owners) and one.is_key != any(one.column in t.columns(t.key) for t in owners):
            raise InputError(
                Problem("conflict", f'the feed file says whether {name} is a key; change or leave out "key" there')
            )
        choice.is_key = one.is_key


def _save_as_default(store: Store, config: Configuration, column: Mapping[str, object]) -> None:
    source_type, name = config.feed.source["type"], str(column["name"])
    if column["target"] is None:
        raise InputError(Problem("bad-value", f"a default needs a target, and {quote(name)} has none"))
    known = next(iter(store.find(Default, "source_type column_name", [(source_type, name)])), None)
    defaults.put(store, known.pk if known else None, source_type, name, str(column["target"]), bool(column["key"]))
