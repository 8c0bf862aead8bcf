"""A diff as lines of text: whole, or cut down to what a person can read on a terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

from msgspec import json
from msgspec.structs import replace

from importer.report import diff
from importer.report.change import ACTIONS, Action, Change
from importer.report.wording import plural, where_they_differ

Line = tuple[str, str]
"""A text and its colour."""
Group = tuple[Action, str]
"""An action and a type of resource."""

_COLOURS = {"added": "32", "updated": "33", "removed": "31"}
_WIDTH = 160
_MOST_WHOLE = 200  # lines
_MOST_OF_A_GROUP, _MOST_FIELDS, _LONGEST_VALUE = 5, 10, 200


def whole(change: Change) -> list[Line]:
    [text] = diff.texts([change])
    heading, *fields, _ = text.decode().split("\n")
    return [(heading, _COLOURS[change.action]), *((field, "") for field in fields)]


def excerpt(changes: Iterable[Change], rest: str, totals: Mapping[Group, int] | None = None) -> Iterable[Line]:
    """A short diff whole. Of a long one, the first changes of each kind, and then how to see the `rest`.

    `totals` is for `changes` that are only a part of the diff.
    """
    lines: list[Line] = []
    height = 0
    counts, firsts = Counter[Group](), defaultdict[Group, list[Line]](list)
    for change in changes:
        counts[group := (change.action, change.resource_type)] += 1
        if counts[group] <= _MOST_OF_A_GROUP:
            firsts[group] += _shortened(change)
        if height <= _MOST_WHOLE:
            lines += (new := whole(change))
            height += sum(1 + len(text) // _WIDTH for text, _ in new)
    totals = totals or counts
    if height <= _MOST_WHOLE and sum(totals.values()) == counts.total():
        return lines
    for group, total in totals.items():
        if more := total - min(counts[group], _MOST_OF_A_GROUP):
            sign, colour = diff.SIGNS[group[0]], _COLOURS[group[0]]
            firsts[group].append((f"{sign} ... and {plural(more, f'more {group[1]}')} {group[0]}", colour))
    groups = sorted(firsts, key=lambda group: -ACTIONS.index(group[0]))
    ending = f"This is an excerpt of {plural(sum(totals.values()), 'change')}. {rest}", "1"
    return chain(*map(firsts.__getitem__, groups), [ending])


def _shortened(change: Change) -> Iterator[Line]:
    yield from whole(replace(change, fields={}))
    sides = {"added": ["after"], "removed": ["before"]}.get(change.action, ["before", "after"])
    fields = [] if change.resource_type == diff.RELATION else list(change.fields.items())
    for field, values in fields[:_MOST_FIELDS]:
        texts = [json.format(json.encode(values[side]), indent=0).decode() for side in sides]
        yield f"    {field}: {' -> '.join(where_they_differ(texts, _LONGEST_VALUE))}", ""
    if len(fields) > _MOST_FIELDS:
        yield f"    ... and {plural(len(fields) - _MOST_FIELDS, 'more field')}", ""
