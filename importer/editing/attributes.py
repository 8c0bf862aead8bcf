"""Attributes. Each value is one, but for a multi-value list, whose values are one together."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any
from uuid import UUID

from importer.editing.draft import Draft, described, not_found
from importer.editing.edit import ById, Text, Typed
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


class RemoveAttribute(ById):
    pass


class SetAttributes(Typed, kw_only=True):
    """All that an asset has of one type."""

    id: UUID
    values: list[Value]


class AttributeList:
    """One resource's attributes of one type, while they are edited."""

    def __init__(self, holder: Resource, type: Entry, supplement: supplements.Fields) -> None:
        self.holder, self.type, self.key = holder, type, f"{facts.ATTRIBUTE}{type.pk}"
        stored = facts.decode(holder.facts).get(self.key, [])
        self.texts = defaultdict[str, list[str]](list)
        """By the attribute's id."""
        for text, id in attribute_ids(holder.pk, type, stored, supplement).items():
            self.texts[id].append(text)
        self.added = list[str]()
        """These get their ids once the others are settled."""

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
        """For the supplement: those that the values alone would not give."""
        if self.type.kind == MULTI_VALUE:
            return None
        ids = {derived_id(self.holder.pk, self.type.pk, text): id for id, texts in self.texts.items() for text in texts}
        # A new value must not take the id of one that stays, and keeps the id that it gets instead.
        settled = attribute_ids(self.holder.pk, self.type, self.all_texts, {self.key: ids})
        ids = {derived_id(self.holder.pk, self.type.pk, text): id for text, id in settled.items()}
        return {derived: id for derived, id in ids.items() if id != derived} or None


class AttributeLists:
    """Those that a request touches."""

    def __init__(self, draft: Draft, holders: Iterable[Resource]) -> None:
        self._draft = draft
        self._holders = {holder.pk: holder for holder in holders}
        self._supplements = supplements.load(draft.store, self._holders)
        self._lists: dict[tuple[int, int], AttributeList] = {}

    def of(self, holder: Resource, type: Entry) -> AttributeList:
        if (holder.pk, type.pk) not in self._lists:
            self._lists[holder.pk, type.pk] = AttributeList(holder, type, self._supplements[holder.pk])
        return self._lists[holder.pk, type.pk]

    def holding(self, id: UUID) -> AttributeList:
        pk, type = origin_of(str(id))
        holder, entry = self._holders.get(pk), self._draft.model.entries.get(type)
        if holder and entry and str(id) in (found := self.of(holder, entry)).texts:
            return found
        raise not_found("attribute", id)

    def apply(self) -> None:
        kept = defaultdict[int, supplements.Fields](dict)
        for one in self._lists.values():
            self._draft.state(one.holder.kind, one.holder.uuid, attributes={one.type.id: one.all_texts})
            kept[one.holder.pk][one.key] = one.kept_ids()
        self._draft.apply()
        supplements.update(self._draft.store, kept)


def add_attributes(draft: Draft, edits: Sequence[AddAttribute]) -> None:
    draft.load(edit.asset_id for edit in edits)
    holders = [draft.resource(edit.asset_id, "assetId", ASSET, COMPLEX_RELATION) for edit in draft.each(edits)]
    lists, written = AttributeLists(draft, holders), []
    for edit in draft.each(edits):
        one = lists.of(holders[draft.number], draft.type_of(edit, ATTRIBUTE_TYPES, edit.value))
        if one.type.kind == MULTI_VALUE and one.all_texts:
            message = f"{quote(one.type.name)} already exists on {described(one.holder)}; change that attribute"
            raise Fault("conflict", message, "typeId")
        texts = _required_texts(one.type, edit.value)
        one.added += texts
        written.append((one, texts))
    _refuse_repeats(draft, written)
    lists.apply()


def change_attributes(draft: Draft, edits: Sequence[ChangeAttribute]) -> None:
    lists, written = _lists_holding(draft, edits), []
    for edit in draft.each(edits):
        one = lists.holding(edit.id)
        draft.once(edit.id, "id")
        one.texts[str(edit.id)] = texts = _required_texts(one.type, edit.value)
        written.append((one, texts))
    _refuse_repeats(draft, written)
    lists.apply()


def remove_attributes(draft: Draft, edits: Sequence[RemoveAttribute]) -> None:
    lists = _lists_holding(draft, edits)
    for edit in draft.each(edits):
        lists.holding(edit.id).texts[str(edit.id)] = []
    lists.apply()


def set_attributes(draft: Draft, edits: Sequence[SetAttributes]) -> None:
    draft.load(edit.id for edit in edits)
    assets = [draft.resource(edit.id, "", ASSET) for edit in draft.each(edits)]
    lists = AttributeLists(draft, assets)
    for edit in draft.each(edits):
        type = draft.type_of(edit, ATTRIBUTE_TYPES, next(iter(edit.values), None))
        texts = (text for value in edit.values for text in texts_of(type, value, "values"))
        lists.of(assets[draft.number], type).replace(texts)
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


def _lists_holding(draft: Draft, edits: Sequence[ById]) -> AttributeLists:
    return AttributeLists(draft, draft.store.find(Resource, "pk", {origin_of(str(edit.id))[0] for edit in edits}))


def _refuse_repeats(draft: Draft, written: list[tuple[AttributeList, list[str]]]) -> None:
    """The catalog holds a value once, so two equal attributes would become one."""
    counts = {one: Counter(one.all_texts) for one in {one for one, _ in written}}
    for one, texts in draft.each(written):
        if counts[one][texts[0]] > 1:
            message = f"this value of {quote(one.type.name)} already exists on {described(one.holder)}"
            raise Fault("conflict", message, "value")
