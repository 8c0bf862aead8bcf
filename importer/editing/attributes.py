"""Editing attributes. Each value is one attribute, except that all values of a multi-value list make one."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any
from uuid import UUID

from importer.editing.edit import ById, Text, Typed
from importer.editing.editor import Editor, described, not_found, require_unchanged
from importer.kinds import ASSET, COMPLEX_RELATION
from importer.model import facts
from importer.model.entry import ATTRIBUTE_TYPES, Entry
from importer.model.values import MULTI_VALUE, converter
from importer.report.problem import Fault
from importer.report.wording import quote
from importer.store import supplements
from importer.store.rows import Resource
from importer.views.ids import attribute_ids, derived_id, origin_of

Scalar = Text | int | float | bool
Value = Scalar | list[Scalar]


class AddAttribute(Typed, kw_only=True):
    asset_id: UUID
    value: Value


class ChangeAttribute(ById, kw_only=True):
    value: Value
    asset_id: UUID | None = None
    type_id: UUID | None = None


class RemoveAttribute(ById):
    pass


class SetAttributes(Typed, kw_only=True):
    """Replaces an asset's attributes of one type."""

    id: UUID
    values: list[Value]


class AttributeList:
    """One resource's attributes of one type, while they are edited."""

    def __init__(self, holder: Resource, type: Entry, supplement: supplements.Fields) -> None:
        self.holder, self.type, self.key = holder, type, f"{facts.ATTRIBUTE}{type.pk}"
        stored = facts.decode(holder.facts).get(self.key, [])
        self.texts = defaultdict[str, list[str]](list)
        """The stored values, by their attribute's id."""
        for text, id in attribute_ids(holder.pk, type, stored, supplement).items():
            self.texts[id].append(text)
        self.added = list[str]()
        """New values, which get their ids last, so as not to take one that is kept."""

    def replace(self, texts: Iterable[str]) -> None:
        """A value that stays keeps its id."""
        wanted = set(texts)
        for id, stored in self.texts.items():
            self.texts[id] = [text for text in stored if text in wanted]
        self.added = list(wanted.difference(*self.texts.values()))

    @property
    def all_texts(self) -> list[str]:
        return [*(text for texts in self.texts.values() for text in texts), *self.added]

    def kept_ids(self) -> dict[str, str] | None:
        """The ids to store in the supplement, because they cannot be derived from the values."""
        if self.type.kind == MULTI_VALUE:
            return None
        ids = {derived_id(self.holder.pk, self.type.pk, text): id for id, texts in self.texts.items() for text in texts}
        # A new value must not take the id of one that stays, and keeps the id that it gets instead.
        settled = attribute_ids(self.holder.pk, self.type, self.all_texts, {self.key: ids})
        ids = {derived_id(self.holder.pk, self.type.pk, text): id for text, id in settled.items()}
        return {derived: id for derived, id in ids.items() if id != derived} or None


class AttributeLists:
    """The attribute lists that one request edits."""

    def __init__(self, editor: Editor, holders: Iterable[Resource]) -> None:
        self._editor = editor
        self._holders = {holder.pk: holder for holder in holders}
        self._supplements = supplements.load(editor.store, self._holders)
        self._lists: dict[tuple[int, int], AttributeList] = {}

    def of(self, holder: Resource, type: Entry) -> AttributeList:
        if (holder.pk, type.pk) not in self._lists:
            self._lists[holder.pk, type.pk] = AttributeList(holder, type, self._supplements[holder.pk])
        return self._lists[holder.pk, type.pk]

    def holding(self, id: UUID) -> AttributeList:
        pk, type = origin_of(str(id))
        holder, entry = self._holders.get(pk), self._editor.model.entries.get(type)
        if holder and entry and str(id) in (found := self.of(holder, entry)).texts:
            return found
        raise not_found("attribute", id)

    def apply(self) -> None:
        kept = defaultdict[int, supplements.Fields](dict)
        for one in self._lists.values():
            self._editor.state(one.holder.kind, one.holder.uuid, attributes={one.type.id: one.all_texts})
            kept[one.holder.pk][one.key] = one.kept_ids()
        self._editor.apply()
        supplements.update(self._editor.store, kept)


def add_attributes(editor: Editor, edits: Sequence[AddAttribute]) -> None:
    editor.load(edit.asset_id for edit in edits)
    holders = [editor.resource(edit.asset_id, "assetId", ASSET, COMPLEX_RELATION) for edit in editor.each(edits)]
    lists, written = AttributeLists(editor, holders), []
    values = defaultdict[object, list[Value]](list)
    for edit in edits:
        values[edit.type_id or edit.type_public_id].append(edit.value)
    for edit in editor.each(edits):
        type = editor.type_of(edit, ATTRIBUTE_TYPES, values[edit.type_id or edit.type_public_id])
        one = lists.of(holders[editor.number], type)
        if one.type.kind == MULTI_VALUE and one.all_texts:
            message = f"{quote(one.type.name)} already exists on {described(one.holder)}; change that attribute"
            raise Fault("already-exists", message, "typeId")
        texts = _required_texts(one.type, edit.value)
        one.added += texts
        written.append((one, texts))
    _refuse_repeats(editor, written)
    lists.apply()


def change_attributes(editor: Editor, edits: Sequence[ChangeAttribute]) -> None:
    lists, written = _lists_holding(editor, edits), []
    for edit in editor.each(edits):
        one = lists.holding(edit.id)
        editor.once(edit.id, "id")
        require_unchanged("assetId", edit.asset_id, one.holder.uuid)
        require_unchanged("typeId", edit.type_id, one.type.id)
        one.texts[str(edit.id)] = texts = _required_texts(one.type, edit.value)
        written.append((one, texts))
    _refuse_repeats(editor, written)
    lists.apply()


def remove_attributes(editor: Editor, edits: Sequence[RemoveAttribute]) -> None:
    lists = _lists_holding(editor, edits)
    for edit in editor.each(edits):
        lists.holding(edit.id).texts[str(edit.id)] = []
    lists.apply()


def set_attributes(editor: Editor, edits: Sequence[SetAttributes]) -> None:
    editor.load(edit.id for edit in edits)
    assets = [editor.resource(edit.id, "", ASSET) for edit in editor.each(edits)]
    lists = AttributeLists(editor, assets)
    for edit in editor.each(edits):
        type = editor.type_of(edit, ATTRIBUTE_TYPES, edit.values)
        texts = (text for value in edit.values for text in texts_of(type, value, "values"))
        lists.of(assets[editor.number], type).replace(texts)
    lists.apply()


def texts_of(type: Entry, value: Any, field: str = "value") -> list[str]:
    """An attribute's value as it is stored. A blank is no value."""
    if isinstance(value, list) and type.kind != MULTI_VALUE:
        raise Fault("bad-value", f"{quote(type.name)} is no multi-value list, so its value is no array", field)
    convert = converter(type)
    try:
        return sorted({convert(one) for one in (value if isinstance(value, list) else [value]) if one != ""})
    except Fault as fault:
        raise Fault(fault.code, fault.message, field) from None


def _required_texts(type: Entry, value: Value) -> list[str]:
    if texts := texts_of(type, value):
        return texts
    raise Fault("bad-value", "an attribute cannot be blank; leave it out, or remove it", "value")


def _lists_holding(editor: Editor, edits: Sequence[ById]) -> AttributeLists:
    return AttributeLists(editor, editor.store.find(Resource, "pk", {origin_of(str(edit.id))[0] for edit in edits}))


def _refuse_repeats(editor: Editor, written: list[tuple[AttributeList, list[str]]]) -> None:
    """The catalog holds a value once, so two equal attributes would become one."""
    counts = {one: Counter(one.all_texts) for one in {one for one, _ in written}}
    for one, texts in editor.each(written):
        if counts[one][texts[0]] > 1:
            message = f"this value of {quote(one.type.name)} already exists on {described(one.holder)}"
            raise Fault("already-exists", message, "value")
