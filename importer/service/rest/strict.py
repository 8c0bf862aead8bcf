"""The requests that `serve --strict` refuses because Collibra does. What is wrong within a file fails its job."""

from collections.abc import Sequence
from typing import Any

from importer.editing.complex_relations import AddComplexRelation, ChangeComplexRelation
from importer.editing.edit import Edit
from importer.editing.model_entries import AddAssetType, ChangeRelationType
from importer.editing.resources import AddCommunity
from importer.editing.tags import MergeTags
from importer.service.bodies import Form
from importer.service.errors import unportable
from importer.service.jobs.task import Task

_REQUIRED: dict[type[Edit], list[str]] = {AddComplexRelation: ["complexRelationTypeId"], MergeTags: ["fromId", "toId"]}


def check_import(form: Form, task: Task, format: str | None) -> None:
    """`format` is None for a finalization."""
    if task.dry_run and task.verb != "run":
        raise unportable("Collibra ignores simulation on a synchronization, and would carry this one out")
    if task.dry_run and task.options.get("continue_on_error"):
        raise unportable("Collibra takes simulation or continueOnError, and not both")
    if task.options.get("on_missing") == "purge":
        raise unportable("Collibra has no finalizationStrategy PURGE")
    if format in ("csv", "excel") and not form.text("template"):
        raise unportable("Collibra needs a template with a CSV file or a workbook")
    if (size := form.text("batchSize").strip()) and not (size.isdecimal() and size.strip("0")):
        raise unportable("Collibra takes a batchSize of 1 or more")
    if not form.parts:
        raise unportable("Collibra needs at least one form field, such as finalizationStrategy")


def check_body(form: type[Edit], body: Any) -> None:
    """Refuses collibra-connector's own spellings of required fields. The body has been read as a `form` already."""
    if missing := [field for field in _REQUIRED.get(form, ()) if body.get(field) is None]:
        raise unportable(f"Collibra needs the field {missing[0]}, under that name")
    if form in (AddComplexRelation, ChangeComplexRelation) and isinstance(body.get("attributes"), list):
        raise unportable("Collibra takes a complex relation's attributes as an object, by their type's id")


def check_edits(edits: Sequence[Edit]) -> None:
    new_communities = {edit.id for edit in edits if isinstance(edit, AddCommunity)}
    for edit in edits:
        if isinstance(edit, AddCommunity) and edit.container_id in new_communities:
            raise unportable("Collibra needs a community's parentId to come from an earlier request")
        if isinstance(edit, AddAssetType) and None in (
            edit.symbol_type,
            edit.display_name_enabled,
            edit.rating_enabled,
        ):
            raise unportable("Collibra needs symbolType, displayNameEnabled and ratingEnabled for a new asset type")
        if type(edit) is ChangeRelationType and (edit.source_type_id or edit.target_type_id):
            raise unportable("Collibra cannot change a relation type's sourceTypeId or targetTypeId")
