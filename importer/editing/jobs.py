"""Some edits of one kind as one job: all of them are made, or none."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from importer.editing import (
    attributes,
    complex_relations,
    model_entries,
    model_removals,
    relations,
    resources,
    responsibilities,
    tags,
)
from importer.editing.edit import Edit
from importer.editing.editor import Editor
from importer.errors import UsageError
from importer.jobs.job import Job
from importer.kinds import noun
from importer.model.entry import NOUNS
from importer.report.problem import Fault
from importer.report.wording import plural


class _Work(NamedTuple):
    verb: str
    subject: str
    apply: Callable[[Editor, Any], None]


_WORK: dict[type[Edit], _Work] = {
    resources.AddCommunity: _Work("add", "community", resources.add_resources),
    resources.AddDomain: _Work("add", "domain", resources.add_resources),
    resources.AddAsset: _Work("add", "asset", resources.add_resources),
    resources.ChangeCommunity: _Work("change", "community", resources.change_resources),
    resources.ChangeDomain: _Work("change", "domain", resources.change_resources),
    resources.ChangeAsset: _Work("change", "asset", resources.change_resources),
    resources.DetachCommunity: _Work("change", "community", resources.detach_communities),
    resources.RemoveResource: _Work("delete", "", resources.remove_resources),
    attributes.AddAttribute: _Work("add", "attribute", attributes.add_attributes),
    attributes.ChangeAttribute: _Work("change", "attribute", attributes.change_attributes),
    attributes.RemoveAttribute: _Work("delete", "attribute", attributes.remove_attributes),
    attributes.SetAttributes: _Work("set attributes", "asset", attributes.set_attributes),
    relations.AddRelation: _Work("add", "relation", relations.add_relations),
    relations.ChangeRelation: _Work("change", "relation", relations.change_relations),
    relations.RemoveRelation: _Work("delete", "relation", relations.remove_relations),
    relations.SetRelations: _Work("set relations", "asset", relations.set_relations),
    complex_relations.AddComplexRelation: _Work("add", "complex relation", complex_relations.add_complex_relations),
    complex_relations.ChangeComplexRelation: _Work(
        "change", "complex relation", complex_relations.change_complex_relations
    ),
    responsibilities.AddResponsibility: _Work("add", "responsibility", responsibilities.add_responsibilities),
    responsibilities.RemoveResponsibility: _Work("delete", "responsibility", responsibilities.remove_responsibilities),
    responsibilities.SetResponsibilities: _Work("set responsibilities", "asset", responsibilities.set_responsibilities),
    tags.SetTags: _Work("set tags", "asset", tags.tag_assets),
    tags.AddTags: _Work("add tags", "asset", tags.tag_assets),
    tags.RemoveTags: _Work("remove tags", "asset", tags.tag_assets),
    tags.RenameTag: _Work("change", "tag", tags.rename_tags),
    tags.MergeTags: _Work("merge tags", "", tags.merge_tags),
    tags.RemoveTag: _Work("delete", "tag", tags.remove_tags),
    model_entries.AddAssetType: _Work("add", "", model_entries.add_entries),
    model_entries.AddDomainType: _Work("add", "", model_entries.add_entries),
    model_entries.AddAttributeType: _Work("add", "", model_entries.add_entries),
    model_entries.AddRelationType: _Work("add", "", model_entries.add_entries),
    model_entries.AddStatus: _Work("add", "", model_entries.add_entries),
    model_entries.ChangeAssetType: _Work("change", "", model_entries.change_entries),
    model_entries.ChangeDomainType: _Work("change", "", model_entries.change_entries),
    model_entries.ChangeAttributeType: _Work("change", "", model_entries.change_entries),
    model_entries.ChangeRelationType: _Work("change", "", model_entries.change_entries),
    model_entries.ChangeStatus: _Work("change", "", model_entries.change_entries),
    model_removals.RemoveEntry: _Work("delete", "", model_removals.remove_entries),
}

EDITS = {edit.__name__: edit for edit in _WORK}
"""A queued job names its edits' class, so these names are stored."""


def heading(edits: Sequence[Edit]) -> tuple[str, str]:
    """The verb and the subject that the history shows."""
    if len(set(map(type, edits))) != 1:
        raise UsageError("a job takes one or more edits, all of one class")
    first = edits[0]
    verb, subject, _ = _WORK[type(first)]
    if isinstance(first, resources.RemoveResource):
        subject = noun(first.kind)
    elif isinstance(first, model_entries.ChangeEntry | model_removals.RemoveEntry):
        subject = NOUNS[first.section]
    return verb, plural(len(edits), subject) if len(edits) > 1 else f"{subject} {getattr(first, 'id', '')}".strip()


def apply_edits(job: Job, edits: Sequence[Edit], *, assume_existing: bool = False) -> None:
    editor = Editor(job, is_bulk=len(edits) > 1, assumes=assume_existing)
    try:
        _WORK[type(edits[0])].apply(editor, edits)
    except Fault as fault:
        raise editor.refusal(fault) from None
