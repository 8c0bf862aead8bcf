"""Removing types and statuses that nothing uses."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from importer.applier.operations.restoration import entries_used_by, row_name
from importer.editing.edit import ById
from importer.editing.editor import Editor
from importer.editing.model_entries import described
from importer.errors import InputError
from importer.model.builtin import builtins
from importer.ownership.state import states
from importer.report.problem import Fault
from importer.report.wording import quote
from importer.store.rows import Claim, Default, Feed, Mark, ModelEntry, Relation, Resource
from importer.sync.policy import missing_status


class RemoveEntry(ById, kw_only=True):
    section: str


def remove_entries(editor: Editor, edits: Sequence[RemoveEntry]) -> None:
    model, last_built_in = editor.model, builtins().entries[-1].pk
    entries = [editor.entry(edit.id, "", edit.section) for edit in editor.each(edits)]
    for entry in editor.each(entries):
        if entry.pk <= last_built_in:
            raise Fault("conflict", f"{described(model, entry)} is built in, and cannot be removed")
    numbers = {entry.pk: number for number, entry in enumerate(entries)}
    for pk, user in _uses(editor, set(numbers)):
        editor.number = numbers[pk]
        raise Fault("in-use", f"{described(model, model[pk])} cannot be removed, since {user} uses it")
    editor.store.delete(ModelEntry, numbers)


def _uses(editor: Editor, pks: set[int]) -> Iterator[tuple[int, str]]:
    """Each use of one of these entries, with the user's name. The cheap places come first."""
    store, model = editor.store, editor.model
    by_id = {model[pk].id: pk for pk in pks}
    for entry in model.entries.values():
        used = {
            entry.parent,
            entry.source,
            entry.target,
            *(by_id.get(one.get("id", "")) for one in entry.attribute_types),
        }
        yield from ((pk, described(model, entry)) for pk in pks & used if entry.pk not in pks)
    for name, state in states(store).items():
        with suppress(InputError):  # a status that has been renamed
            yield from ((pk, f"sync {quote(name)}") for pk in pks & {missing_status(state.settings.on_missing, model)})
    for feed in list(store.scan(Feed)):
        choices = msgspec.json.decode(feed.mappings, type=dict[str, dict[str, Any]]).values()
        yield from ((pk, f"feed {quote(feed.name)}") for pk in pks & {choice.get("target") for choice in choices})
    for row in (Default, Resource, Relation, Mark, Claim):
        for one in store.scan(row):
            editor.job.pulse()
            for pk in pks & entries_used_by(one):
                yield pk, _USERS.get(row) or row_name(store, one)


_USERS: dict[type, str] = {
    Mark: "an asset that a sync has marked as missing",
    Claim: "what a sync last stated",
}
