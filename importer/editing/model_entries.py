"""Adding and changing types and statuses."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal
from uuid import UUID

import msgspec
from msgspec import Meta, field
from msgspec.structs import replace

from importer.applier.operations.model_changes import adapt_stored
from importer.editing.edit import Edit, Name, Text, new_id
from importer.editing.editor import Editor, require_unchanged
from importer.model.builtin import entry_rows
from importer.model.entry import (
    ASSET_TYPES,
    ATTRIBUTE_TYPES,
    DOMAIN_TYPES,
    NOUNS,
    RELATION_TYPES,
    STATUSES,
    Entry,
    attribute_kind,
)
from importer.model.model import Model
from importer.report.problem import Fault
from importer.report.wording import quote

_Kind = Literal["STRING", "NUMERIC", "BOOLEAN", "DATE", "SINGLE_VALUE_LIST", "MULTI_VALUE_LIST", "SCRIPT"]
_SETTINGS = (
    *("color", "symbolType", "iconCode", "acronymCode", "displayNameEnabled", "ratingEnabled"),
    *("language", "statisticsEnabled"),
)
_FIELDS = {"name": "name", "role": "name", "coRole": "corole", "publicId": "public_id", "description": "description"}
_FIELDS_OF_KIND = {
    "string": {"stringType": "string_type"},
    "numeric": {"isInteger": "is_integer"},
    "single-value-list": {"allowedValues": "allowed_values"},
    "multi-value-list": {"allowedValues": "allowed_values"},
}
_REFERENCES = {"parentId": "parent", "sourceTypeId": "source", "targetTypeId": "target"}


class ChangeEntry(Edit, kw_only=True):
    """Changes a model entry. Each `Add...` class derives from its `Change...` class, and requires more fields."""

    section: ClassVar[str]
    id: UUID
    description: Text | None = None


class ChangeStatus(ChangeEntry, kw_only=True):
    section = STATUSES
    name: Name | None = None


class AddStatus(ChangeStatus, kw_only=True):
    id: UUID = field(default_factory=new_id)
    name: Name


class ChangeDomainType(ChangeEntry, kw_only=True):
    section = DOMAIN_TYPES
    name: Name | None = None
    public_id: Name | None = None
    parent_id: UUID | None = None


class AddDomainType(ChangeDomainType, kw_only=True):
    id: UUID = field(default_factory=new_id)
    name: Name


class ChangeAssetType(ChangeDomainType, kw_only=True):
    section = ASSET_TYPES
    color: Text | None = None
    symbol_type: Literal["NONE", "ICON_CODE", "ACRONYM_CODE"] | None = None
    icon_code: Text | None = None
    acronym_code: Text | None = None
    display_name_enabled: bool | None = None
    rating_enabled: bool | None = None
    trait_ids: Annotated[list[UUID], Meta(max_length=0)] | None = None
    """The catalog has no traits."""


class AddAssetType(ChangeAssetType, kw_only=True):
    id: UUID = field(default_factory=new_id)
    name: Name


class ChangeAttributeType(ChangeEntry, kw_only=True):
    section = ATTRIBUTE_TYPES
    name: Name | None = None
    public_id: Name | None = None
    kind: _Kind | None = None
    string_type: Literal["RICH_TEXT", "PLAIN_TEXT"] | None = None
    is_integer: bool | None = None
    allowed_values: list[Text] | None = None
    language: Text | None = None
    statistics_enabled: bool | None = None


class AddAttributeType(ChangeAttributeType, kw_only=True):
    id: UUID = field(default_factory=new_id)
    name: Name
    kind: _Kind


class ChangeRelationType(ChangeEntry, kw_only=True):
    section = RELATION_TYPES
    public_id: Name | None = None
    source_type_id: UUID | None = None
    role: Name | None = None
    co_role: Name | None = None
    target_type_id: UUID | None = None


class AddRelationType(ChangeRelationType, kw_only=True):
    id: UUID = field(default_factory=new_id)
    source_type_id: UUID
    role: Name
    co_role: Name
    target_type_id: UUID


def add_entries(editor: Editor, edits: Sequence[ChangeEntry]) -> None:
    model, added = editor.model, []
    for edit in editor.each(edits):
        holders = model.spelled(edit.section, "id", str(edit.id))
        editor.require_new(edit.id, described(model, holders[0]) if holders else None)
        kind = edit.kind.lower().replace("_", "-") if isinstance(edit, AddAttributeType) else None
        added.append(_edited(editor, Entry(next(editor.store.pks), edit.section, str(edit.id), "", kind=kind), edit))
        model.add(added[-1])
        _require_unique(model, added[-1])
    editor.store.insert(entry_rows(added))
    editor.job.report.model = {edits[0].section: {"added": len(added), "updated": 0}}


def change_entries(editor: Editor, edits: Sequence[ChangeEntry]) -> None:
    model, before, entries = editor.model, dict(editor.model.entries), []
    for edit in editor.each(edits):
        old = editor.entry(edit.id, "", edit.section)
        editor.once(edit.id, "id")
        if isinstance(edit, ChangeAttributeType):
            require_unchanged("kind", edit.kind, kind := attribute_kind(old))
            if kind == "STRING":
                require_unchanged("stringType", edit.string_type, old.string_type or "PLAIN_TEXT")
        entries.append(_edited(editor, old, edit))
        model.discard(old)
        model.add(entries[-1])
    for entry in editor.each(entries):  # only now, so that names may be swapped
        _require_unique(model, entry)
        _refuse_cycle(model, entry)
    changed = [entry for entry in entries if entry != before[entry.pk]]
    editor.store.replace(entry_rows(changed))
    adapt_stored(editor.store, before, model)
    editor.job.report.model = {edits[0].section: {"added": 0, "updated": len(changed)}}


def described(model: Model, entry: Entry) -> str:
    return f"{NOUNS[entry.section]} {quote(model.label(entry))}"


def _edited(editor: Editor, entry: Entry, edit: ChangeEntry) -> Entry:
    given: dict[str, Any] = msgspec.to_builtins(edit, builtin_types=[UUID])
    names = _FIELDS | _FIELDS_OF_KIND.get(entry.kind or "", {})
    fields = {attribute: given[name] for name, attribute in names.items() if name in given}
    section = ASSET_TYPES if entry.section == RELATION_TYPES else entry.section
    fields |= {end: editor.entry(given[name], name, section).pk for name, end in _REFERENCES.items() if name in given}
    return replace(
        entry, **fields, settings=entry.settings | {name: given[name] for name in _SETTINGS if name in given}
    )


def _require_unique(model: Model, entry: Entry) -> None:
    for form, other in model.rivals(entry).items():
        name = "publicId" if form == "public" else "role" if entry.section == RELATION_TYPES else "name"
        raise Fault("already-exists", f"{described(model, other)} already exists, with the id {other.id}", name)


def _refuse_cycle(model: Model, entry: Entry) -> None:
    ancestors, pk = set[int](), entry.parent
    while pk and pk not in ancestors:
        ancestors.add(pk)
        pk = model[pk].parent
    if entry.pk in ancestors:
        raise Fault("conflict", f"{quote(entry.name)} would be its own supertype", "parentId")
