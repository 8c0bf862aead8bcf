"""Dropping files, to preview them as an import or a sync."""

from typing import Annotated

from fastapi import Depends, Response
from msgspec.structs import replace

from importer.errors import InputError, UsageError
from importer.readers.tables.table import is_table
from importer.service.errors import Refusal
from importer.service.jobs.task import File, Task
from importer.service.rest.wire import Text
from importer.service.web import import_form, previews
from importer.service.web.import_form import Fields
from importer.service.web.pages import page_router
from importer.service.web.syncs import missing_choices
from importer.service.web.visits import Admit, Visit, Writing
from importer.store import lookups

router = page_router()

_MOST_SUGGESTIONS = 200

Uploading = Annotated[Visit, Depends(Admit("catalog:write", uploads=True))]


@router.get("/import")
def show_form(visit: Writing, sync: Text = "", again: Text = "") -> Response:
    """`again` is a preview, whose files and options the form starts with."""
    earlier = _earlier(visit, again)
    fields = import_form.fields_of_task(earlier) if earlier else {"mode": "sync" if sync else "run", "sync": sync}
    return _form(visit, fields | {"again": again}, earlier)


@router.post("/import")
def preview(visit: Uploading) -> Response:
    fields = import_form.fields_of_form(visit.form)
    earlier = _earlier(visit, fields.get("again", ""))
    try:
        task = import_form.task_of(fields)
        task.files = _files(visit, fields, earlier.files if earlier else [])
    except UsageError as error:
        return _form(visit, fields, earlier, str(error))
    except InputError as error:
        return _form(visit, fields, earlier, error.problems[0].message)
    return visit.submit(task)


def _earlier(visit: Visit, preview: str) -> Task | None:
    task = previews.find(visit, preview).task if preview else None
    if task and (not task.files or task.options.get("batch")):
        raise Refusal(400, "bad-request", "this preview is not of an import or a whole sync")
    return task


def _files(visit: Visit, fields: Fields, earlier: list[File]) -> list[File]:
    options, uploads = import_form.table_options(fields), visit.service.uploads
    templates = [part.text for part in visit.form.files("template")]
    if fields.get("keep_template"):
        templates += [file.options["template"] for file in earlier if "template" in file.options]
    options |= {"template": templates[0]} if templates else {}
    files = []
    for part in visit.form.files("file"):
        upload = uploads.add(part.content, part.file_name or "upload", part.content_type)
        files.append(File(upload.id, upload.name, "table" if is_table(part.file_name) else "json", delete="on-success"))
    if not files and not (earlier and all(uploads.get(file.upload) for file in earlier)):
        raise UsageError("the upload is no longer kept, so choose the file again" if earlier else "choose a file")
    return [file if file.format == "json" else replace(file, options=options) for file in files or earlier]


def _form(visit: Visit, fields: Fields, earlier: Task | None, error: str = "") -> Response:
    with visit.service.catalog.database.read() as store:
        syncs, choices = lookups.sync_names(store), missing_choices(visit.service.model_of(store))
    if (chosen := fields.get("on_missing")) and chosen not in dict(choices):  # a script names a status by its id
        choices.append((chosen, chosen))
    return visit.render(
        "import.html",
        400 if error else 200,
        fields=fields,
        error=error,
        files=earlier.files if earlier else [],
        syncs=syncs[:_MOST_SUGGESTIONS],
        missing_choices=choices,
        limit=visit.service.settings.max_upload,
    )
