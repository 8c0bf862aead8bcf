"""Tags. One exists for as long as an asset has it."""

from collections.abc import Iterator, Mapping, Sequence
from uuid import UUID

from importer.applier.options import Options
from importer.editing.draft import Draft, command, not_found
from importer.editing.edit import ById, Edit, Name
from importer.kinds import ASSET
from importer.model import facts
from importer.readers.objects import Objects
from importer.report.problem import Fault
from importer.report.wording import quote
from importer.store import queries, supplements
from importer.store.rows import Resource
from importer.views.ids import tag_ids


class SetTags(ById, kw_only=True):
    """All that an asset has."""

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
    """From every asset."""


def tag_assets(draft: Draft, edits: Sequence[SetTags]) -> None:
    draft.load(edit.id for edit in edits)
    for edit in draft.each(edits):
        asset = draft.resource(edit.id, "", ASSET)
        draft.once(edit.id)
        draft.state(ASSET, edit.id, tags=sorted(edit.applied_to(_tags_of(asset))))
    draft.apply()


def rename_tags(draft: Draft, edits: Sequence[RenameTag]) -> None:
    for edit in draft.each(edits):
        names = _names_by_id(draft)
        old = _name(names, edit.id)
        if edit.name != old:
            if edit.name in names.values():
                raise Fault("conflict", f"tag {quote(edit.name)} already exists; merge the two", "name")
            _replace(draft, {old: edit.name})
            supplements.update(draft.store, {supplements.TAGS: {old: None, edit.name: str(edit.id)}})


def merge_tags(draft: Draft, edits: Sequence[MergeTags]) -> None:
    for edit in draft.each(edits):
        names = _names_by_id(draft)
        _replace(draft, {_name(names, edit.from_id, "fromId"): _name(names, edit.to_id, "toId")})


def remove_tags(draft: Draft, edits: Sequence[RemoveTag]) -> None:
    names = _names_by_id(draft)
    _replace(draft, {_name(names, edit.id): None for edit in draft.each(edits)})


def _name(names: Mapping[str, str], id: UUID, field: str = "") -> str:
    if str(id) not in names:
        raise not_found("tag", id, field)
    return names[str(id)]


def _names_by_id(draft: Draft) -> dict[str, str]:
    names = {name for _, tags in _tagged(draft) for name in tags}
    return {id: name for name, id in tag_ids(draft.store, names).items()}


def _replace(draft: Draft, successors: Mapping[str, str | None]) -> None:
    """On any number of assets, so the commands are streamed."""
    commands = (
        command(ASSET, asset.uuid, tags=[new for tag in tags if (new := successors.get(tag, tag))])
        for asset, tags in _tagged(draft)
        if not tags.isdisjoint(successors)
    )
    draft.job.apply([Objects(commands)], [], Options())


def _tagged(draft: Draft) -> Iterator[tuple[Resource, set[str]]]:
    for assets in draft.store.each(Resource, queries.with_fact(draft.store, facts.TAGS)):
        yield from ((asset, _tags_of(asset)) for asset in assets)


def _tags_of(asset: Resource) -> set[str]:
    return set(facts.decode(asset.facts).get(facts.TAGS, ()))
