"""Dropping files, to preview them as an import or a sync."""

from typing import Annotated

from fastapi import Depends, Response
from msgspec.structs import replace

from importer.errors import InputError, UsageError
from importer.paging import alphabetical
from importer.readers.tables.table import is_table
from importer.service.errors import Refusal, refusal_of
from importer.service.jobs.task import File, Task
from importer.service.rest.wire import Text
from importer.service.web import advice, columns, import_form, previews, sync_settings
from importer.service.web.import_form import Fields
from importer.service.web.pages import page_router
from importer.service.web.visits import MOST_FILES, Admit, Visit, Writing

router = page_router()

_MOST_SUGGESTIONS = 200


def _too_large(visit: Visit, reason: str) -> Response:
    """The form again, with as much of it as was read."""
    return _form(visit, import_form.fields_of_form(visit.form), f"{reason}, so this upload was not kept", 413)


Uploading = Annotated[Visit, Depends(Admit("catalog:write", too_large=_too_large))]


@router.get("/import")
def show_form(visit: Writing, sync: Text = "", again: Text = "") -> Response:
    """`again` is a preview, whose files and options the form starts with."""
    fields = {"mode": "sync" if sync else "run", "sync": sync}
    return _form(visit, import_form.fields_of_task(_earlier(visit, again)) if again else fields)


@router.post("/import")
def preview(visit: Uploading) -> Response:
    fields = import_form.fields_of_form(visit.form)
    try:
        _keep_chosen_files(visit, fields)  # before any check, since a browser does not send a file twice
        with visit.snapshot() as snapshot:
            task = import_form.task_of(fields, snapshot.syncs.names())
        task.files = _files(visit, fields)
        match fields.get("step"):
            case "back":
                return _form(visit, fields)
            case "choose":
                return columns.ColumnStep(visit, task.files).show(fields)
            case "chosen":
                step = columns.ColumnStep(visit, task.files)
                try:
                    task.files = _files(visit, step.accept(fields))
                except UsageError as error:
                    return step.show(fields, str(error))
            case _ if needed := columns.step_if_needed(visit, task.files):
                return needed.show(fields)
    except InputError as error:
        return _form(visit, fields, advice.message(error.problems[0]), 400)
    except (UsageError, Refusal) as error:
        return _form(visit, fields, refusal_of(visit.request, error).detail, 400)
    visit.require(*previews.scopes_for(visit.service, task))
    return visit.submit(task)


def _earlier(visit: Visit, preview: str) -> Task:
    task = previews.find(visit, preview).task
    if task.verb not in ("run", "sync") or task.options.get("batch"):
        raise Refusal(400, "bad-request", "this preview is not of an import or a whole sync")
    return task


def _keep_chosen_files(visit: Visit, fields: Fields) -> None:
    """They replace those that the form held, so that a later submission never falls back on an older file."""
    files = []
    for part in visit.form.files("file"):
        upload = visit.service.uploads.add(part.content, part.file_name or "upload", part.content_type)
        files.append(File(upload.id, upload.name, "table" if is_table(part.file_name) else "json", delete="on-success"))
    if files:
        fields |= import_form.fields_of_files(files)
    for part in visit.form.files("template")[:1]:
        fields.pop("kept_template", None)  # also if this one cannot be read
        fields |= import_form.fields_of_template(part.text)


def _files(visit: Visit, fields: Fields) -> list[File]:
    options, files = import_form.table_options(fields), import_form.kept_files(fields)
    if not files:
        raise UsageError("choose a file")
    if not previews.are_kept(visit.service, files):
        raise UsageError("the upload is no longer kept, so choose the file again")
    return [file if file.format == "json" else replace(file, options=options) for file in files]


def _form(visit: Visit, fields: Fields, error: str = "", status: int = 200) -> Response:
    with visit.snapshot() as snapshot:
        known = sorted(snapshot.syncs.names(), key=lambda name: (name != fields.get("sync"), alphabetical(name)))
        syncs = {name: sync_settings.labels(snapshot, name) for name in known[:_MOST_SUGGESTIONS]}
        defaults, choices = sync_settings.labels(snapshot, ""), sync_settings.choices(snapshot.model)
    if (chosen := fields.get("on_missing")) and chosen not in dict(choices["on_missing"]):  # such as a status by its id
        choices["on_missing"].append((chosen, chosen))
    files = import_form.kept_files(fields)
    return visit.render(
        "import.html",
        status,
        fields=fields,
        error=error,
        files=files if previews.are_kept(visit.service, files) else [],
        syncs=syncs,
        defaults=defaults,
        choices=choices,
        limit=visit.service.settings.max_upload,
        most_files=MOST_FILES,
    )
