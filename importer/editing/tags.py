"""Editing tags. A tag exists for as long as an asset has it."""

from collections.abc import Iterator, Mapping, Sequence
from uuid import UUID

from importer.applier.options import Options
from importer.editing.edit import ById, Edit, Name
from importer.editing.editor import Editor, command, not_found
from importer.kinds import ASSET
from importer.model import facts
from importer.readers.objects import Objects
from importer.report.problem import Fault
from importer.report.wording import quote
from importer.store import queries, supplements
from importer.store.rows import Resource
from importer.views.ids import tag_ids


class SetTags(ById, kw_only=True):
    """Replaces an asset's tags."""

    tag_names: list[Name]

    def applied_to(self, tags: set[str]) -> set[str]:
        return set(self.tag_names)


class AddTags(SetTags):
    def applied_to(self, tags: set[str]) -> set[str]:
        return tags.union(self.tag_names)


class RemoveTags(SetTags):
    def applied_to(self, tags: set[str]) -> set[str]:
        return tags.difference(self.tag_names)


class RenameTag(ById, kw_only=True):
    name: Name


class MergeTags(Edit, kw_only=True):
    from_id: UUID
    to_id: UUID


class RemoveTag(ById):
    """Removes a tag from every asset."""


def tag_assets(editor: Editor, edits: Sequence[SetTags]) -> None:
    editor.load(edit.id for edit in edits)
    for edit in editor.each(edits):
        asset = editor.resource(edit.id, "", ASSET)
        editor.once(edit.id)
        editor.state(ASSET, edit.id, tags=sorted(edit.applied_to(_tags_of(asset))))
    editor.apply()


def rename_tags(editor: Editor, edits: Sequence[RenameTag]) -> None:
    for edit in editor.each(edits):
        names = _names_by_id(editor)
        old = _name(names, edit.id)
        if edit.name != old:
            if edit.name in names.values():
                raise Fault("already-exists", f"tag {quote(edit.name)} already exists; merge the two", "name")
            _replace(editor, {old: edit.name})
            supplements.update(editor.store, {supplements.TAGS: {old: None, edit.name: str(edit.id)}})


def merge_tags(editor: Editor, edits: Sequence[MergeTags]) -> None:
    for edit in editor.each(edits):
        names = _names_by_id(editor)
        _replace(editor, {_name(names, edit.from_id, "fromId"): _name(names, edit.to_id, "toId")})


def remove_tags(editor: Editor, edits: Sequence[RemoveTag]) -> None:
    names = _names_by_id(editor)
    _replace(editor, {_name(names, edit.id): None for edit in editor.each(edits)})


def _name(names: Mapping[str, str], id: UUID, field: str = "") -> str:
    if str(id) not in names:
        raise not_found("tag", id, field)
    return names[str(id)]


def _names_by_id(editor: Editor) -> dict[str, str]:
    names = {name for _, tags in _tagged(editor) for name in tags}
    return {id: name for name, id in tag_ids(editor.store, names).items()}


def _replace(editor: Editor, successors: Mapping[str, str | None]) -> None:
    """Replaces tags on every asset; None removes one. The commands are streamed, as there may be millions."""
    commands = (
        command(ASSET, asset.uuid, tags=[new for tag in tags if (new := successors.get(tag, tag))])
        for asset, tags in _tagged(editor)
        if not tags.isdisjoint(successors)
    )
    editor.job.apply([Objects(commands)], [], Options())


def _tagged(editor: Editor) -> Iterator[tuple[Resource, set[str]]]:
    for assets in editor.store.each(Resource, queries.with_fact(editor.store, facts.TAGS)):
        yield from ((asset, _tags_of(asset)) for asset in assets)


def _tags_of(asset: Resource) -> set[str]:
    return set(facts.decode(asset.facts).get(facts.TAGS, ()))
