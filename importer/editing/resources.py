"""Adding, changing and removing communities, domains and assets."""

from collections.abc import Sequence
from typing import ClassVar
from uuid import UUID

from msgspec import field
from msgspec.structs import replace

from importer.applier.operations.deletion import delete_requested
from importer.applier.operations.rewriting import rewrite
from importer.editing.edit import ById, DisplayName, Edit, FullName, Name, Text, Typed, new_id
from importer.editing.editor import Editor, by_id, described
from importer.kinds import ASSET, COMMUNITY, CONTAINER_FIELD, CONTAINER_KIND, DOMAIN, noun
from importer.model.entry import ASSET_TYPES, DOMAIN_TYPES, STATUSES
from importer.ownership.claims import values_of
from importer.report.problem import Fault
from importer.report.wording import quote
from importer.store import supplements
from importer.store.rows import Resource, name_key

_NameKey = tuple[str, int]


class AddCommunity(Edit, kw_only=True):
    kind: ClassVar = COMMUNITY
    id: UUID = field(default_factory=new_id)
    name: Name
    container_id: UUID | None = field(default=None, name="parentId")
    description: Text | None = None


class ChangeCommunity(ById, kw_only=True):
    kind: ClassVar = COMMUNITY
    name: Name | None = None
    container_id: UUID | None = field(default=None, name="parentId")
    description: Text | None = None


class DetachCommunity(ById):
    """Makes a community a top-level one."""


class _DomainEdit(Typed, kw_only=True):
    kind: ClassVar = DOMAIN
    description: Text | None = None
    excluded_from_auto_hyperlinking: bool | None = None


class AddDomain(_DomainEdit, kw_only=True):
    id: UUID = field(default_factory=new_id)
    name: Name
    container_id: UUID = field(name="communityId")


class ChangeDomain(_DomainEdit, kw_only=True):
    id: UUID
    name: Name | None = None
    container_id: UUID | None = field(default=None, name="communityId")


class _AssetEdit(Typed, kw_only=True):
    kind: ClassVar = ASSET
    display_name: DisplayName | None = None
    status_id: UUID | None = None
    excluded_from_auto_hyperlinking: bool | None = None


class AddAsset(_AssetEdit, kw_only=True):
    id: UUID = field(default_factory=new_id)
    name: FullName
    container_id: UUID = field(name="domainId")


class ChangeAsset(_AssetEdit, kw_only=True):
    id: UUID
    name: FullName | None = None
    container_id: UUID | None = field(default=None, name="domainId")


class RemoveResource(ById, kw_only=True):
    """Removes a resource with its contents."""

    kind: int


Addition = AddCommunity | AddDomain | AddAsset
Change = ChangeCommunity | ChangeDomain | ChangeAsset


def add_resources(editor: Editor, edits: Sequence[Addition]) -> None:
    editor.load(id for edit in edits for id in (edit.id, edit.container_id))
    added, names = set[UUID](), list[_NameKey]()
    for edit in editor.each(edits):
        editor.require_new(edit.id)
        is_in_new_parent = edit.kind == COMMUNITY and edit.container_id in added
        names.append((edit.name, 0 if is_in_new_parent else _scope(editor, edit)))
        added.add(edit.id)
        _state(editor, edit, needs_type=True)
    _require_free(editor, edits[0].kind, names, set())
    editor.apply()
    _note_exclusions(editor, edits)


def change_resources(editor: Editor, edits: Sequence[Change]) -> None:
    editor.load(id for edit in edits for id in (edit.id, edit.container_id))
    changed, names = set[int](), list[_NameKey]()
    for edit in editor.each(edits):
        stored = editor.resource(edit.id, "", edit.kind)
        editor.once(edit.id, "id")
        names.append((edit.name or stored.name, _scope(editor, edit) or stored.scope))
        changed.add(stored.pk)
        _state(editor, edit, needs_type=False)
    _require_free(editor, edits[0].kind, names, changed)
    editor.apply()
    _note_exclusions(editor, edits)


def detach_communities(editor: Editor, edits: Sequence[DetachCommunity]) -> None:
    """Writes the rows directly, since no import command can take a parent away."""
    editor.load(edit.id for edit in edits)
    for edit in editor.each(edits):
        root = replace(editor.resource(edit.id, "", COMMUNITY), parent=0)
        rewrite(editor.store, editor.model, root, values_of(root))


def remove_resources(editor: Editor, edits: Sequence[RemoveResource]) -> None:
    editor.load(edit.id for edit in edits)
    resources = [editor.resource(edit.id, "", edit.kind) for edit in editor.each(edits)]
    delete_requested(editor.store, editor.model, resources, recursive=True)


def _scope(editor: Editor, edit: Addition | Change) -> int:
    """The `pk` of the container in which the name must be unique. 0 for a community, or if the edit names none."""
    if edit.container_id is None:
        return 0
    container = editor.resource(edit.container_id, f"{CONTAINER_FIELD[edit.kind]}Id", CONTAINER_KIND[edit.kind])
    return 0 if edit.kind == COMMUNITY else container.pk


def _state(editor: Editor, edit: Addition | Change, *, needs_type: bool) -> None:
    fields = {"name": edit.name, CONTAINER_FIELD[edit.kind]: by_id(edit.container_id)}
    if isinstance(edit, Typed) and (needs_type or edit.type_id or edit.type_public_id):
        fields["type"] = by_id(editor.type_of(edit, ASSET_TYPES if edit.kind == ASSET else DOMAIN_TYPES).id)
    if isinstance(edit, _AssetEdit):
        fields["displayName"] = edit.display_name
        fields["status"] = by_id(edit.status_id and editor.entry(edit.status_id, "statusId", STATUSES).id)
    else:
        fields["description"] = edit.description
    editor.state(edit.kind, edit.id, **fields)


def _require_free(editor: Editor, kind: int, names: list[_NameKey], changed: set[int]) -> None:
    """Refuses a name that is taken. `names` has each edit's resulting name; the `changed` resources may swap theirs."""
    holders = editor.store.find(Resource, "name_key scope", {(name_key(name), scope) for name, scope in names})
    taken = {(holder.name, holder.scope): holder for holder in holders if holder.pk not in changed}
    seen = set[_NameKey]()
    for name in editor.each(names):
        if name in taken:
            raise Fault(
                "already-exists", f"{described(taken[name])} already exists, with the id {taken[name].uuid}", "name"
            )
        if name in seen:
            raise Fault("conflict", f"another {noun(kind)} of this request is called {quote(name[0])} too", "name")
        seen.add(name)


def _note_exclusions(editor: Editor, edits: Sequence[Addition | Change]) -> None:
    given = {
        str(edit.id): edit.excluded_from_auto_hyperlinking
        for edit in edits
        if isinstance(edit, _AssetEdit | _DomainEdit) and edit.excluded_from_auto_hyperlinking is not None
    }
    pks = editor.store.pluck(Resource, "uuid", given, "uuid pk")
    supplements.update(editor.store, {pk: {supplements.EXCLUDED: given[id] or None} for id, pk in pks})
