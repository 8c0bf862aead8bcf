"""Collibra's import parameters, as the options of our verbs. Unknown ones are ignored, unless they are near misses."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Literal, TypeVar, get_args

import msgspec

from importer.errors import UsageError
from importer.model.model import UUID
from importer.report.wording import listing, quote
from importer.service.bodies import Form
from importer.service.jobs.task import File, Task
from importer.service.rest.files import FILE, stored
from importer.service.rest.near_misses import refuse_near_misses
from importer.service.rest.wire import Shape, present, takes
from importer.service.service import Service
from importer.sync.policy import Policy

T = TypeVar("T")
Format = Literal["json", "csv", "excel"]

_BOOLEANS = {"TRUE": True, "FALSE": False}
_ACTIONS = {"REPLACE": "replace", "ADD_OR_IGNORE": "add"}
_STRATEGIES = {"REMOVE_RESOURCES": "remove", "CHANGE_STATUS": "status", "IGNORE": "keep", "PURGE": "purge"}
_EDITS = {"NEWEST": "newest", "KEEP": "keep", "REPAIR": "repair"}
_WITHOUT_EFFECT = {"sendNotification", "batchSize", "saveResult", "synchronizationId", "finalizationParameters"}
_CSV_DEFAULTS = {"separator": ";", "quote": '"', "escape": "\\"}


def _choice(form: Form, name: str, choices: Mapping[str, T]) -> T | None:
    text = form.text(name).strip()
    if text and text.upper() not in choices:
        raise UsageError(f"{name} is {listing(choices, 'or')}, not {quote(text)}")
    return choices.get(text.upper())


def flag(form: Form, name: str) -> bool:
    return bool(_choice(form, name, _BOOLEANS))


def _number(form: Form, name: str, kind: Callable[[str], T]) -> T | None:
    text = form.text(name).strip()
    try:
        return kind(text) if text else None
    except ValueError:
        raise UsageError(f"{name} is a {'whole ' * (kind is int)}number, not {quote(text)}") from None


def task(form: Form, verb: str, arguments: list[str], options: dict[str, Any]) -> Task:
    """With the parameters that every job takes."""
    known = {name for format in (None, *get_args(Format)) for name in _fields(format, finalizes=True, syncs=True)}
    refuse_near_misses({part.name for part in form.parts}, known | _WITHOUT_EFFECT)
    if any(part.name == "expect" for part in form.parts):  # a blank one is a script's slip, and matches no plan
        options = options | {"expect": form.text("expect").strip()}
    if any(part.name == "simulation" for part in form.parts) and not form.text("simulation").strip():
        raise UsageError("simulation is TRUE or FALSE, and this one is blank")
    return Task(verb, arguments, options, dry_run=flag(form, "simulation"))


def applying(form: Form) -> dict[str, Any]:
    return present(
        continue_on_error=flag(form, "continueOnError"),
        relations=_choice(form, "relationsAction", _ACTIONS),
        attributes=_choice(form, "attributesAction", _ACTIONS),
    )


def syncing(form: Form) -> dict[str, Any]:
    """A sync only ever withdraws relations that it stated itself, so `relationsAction` has nothing to choose."""
    options = applying(form) | guarding(form) | present(adopt=flag(form, "adopt"), edits=_choice(form, "edits", _EDITS))
    options.pop("relations", None)
    return options


def guarding(form: Form) -> dict[str, Any]:
    options = present(force=flag(form, "force"), max_share=_number(form, "maxShare", float))
    Policy(**options)  # so that a wrong share is refused now
    return options


def counting(form: Form) -> dict[str, Any]:
    return present(batches=_number(form, "batches", int))


def finalizing(form: Form) -> dict[str, Any]:
    on_missing = _choice(form, "finalizationStrategy", _STRATEGIES)
    status = form.text("missingAssetStatusId").strip() or _deprecated_status(form)
    if status and not on_missing:
        raise UsageError("a status needs finalizationStrategy=CHANGE_STATUS")
    if on_missing == "status":
        if not status:
            raise UsageError("CHANGE_STATUS needs a missingAssetStatusId")
        on_missing = f"status:{status}"
    return present(on_missing=on_missing) | guarding(form)


def _deprecated_status(form: Form) -> str | None:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(form.text("finalizationParameters"), type=dict[str, str]).get("STATUS_ID")
    return None


def _table_options(form: Form, format: Format) -> dict[str, Any]:
    """With a template, the defaults are Collibra's. Without, which Collibra refuses, they are found in the file."""
    template = form.text("template") or None
    options = present(template=template, header_row=_choice(form, "headerRow", _BOOLEANS))
    if format == "csv":
        options |= present(**{name: form.text(name) or None for name in _CSV_DEFAULTS})
        options["strict_quotes"] = flag(form, "strictQuotes")
        options["ignore_leading_whitespace"] = flag(form, "ignoreLeadingWhitespace")
    else:
        index = form.text("sheetIndex").strip()
        if index and not (index.isascii() and index.isdigit() and len(index) < 10):
            raise UsageError(f"sheetIndex is a number from 0, not {quote(index)}")
        options |= present(sheet_name=form.text("sheetName") or None, sheet_index=int(index) if index else None)
    defaults = {"header_row": False, **(_CSV_DEFAULTS if format == "csv" else {})} if template else {}
    return defaults | options


def input_file(service: Service, form: Form, format: Format, task: Task) -> File:
    """Stores the file if it came with the request, so call this once all other parameters are known to be right."""
    options = {} if format == "json" else _table_options(form, format)
    parts, id, name = form.files("file"), form.text("fileId").strip(), form.text("fileName")
    default_name = "import_file" if task.verb == "run" else "synchronization_file"
    delete: Literal["never", "on-success", "always"] = "never"
    if flag(form, "deleteFile"):  # as Collibra documents it, a synchronization's goes whatever the result
        delete = "on-success" if task.verb == "run" or task.dry_run else "always"
    if len(parts) + bool(id) != 1:
        raise UsageError('send one file: either a part named "file", or the fileId of an upload')
    if not parts:
        if not UUID.fullmatch(id):
            raise UsageError(f"fileId is a UUID, not {quote(id)}")
        upload = stored(service, id.lower())
        return File(upload.id, upload.name, format, options, delete)
    upload = service.uploads.add(parts[0].content, name or parts[0].file_name or default_name, parts[0].content_type)
    return File(upload.id, upload.name, format, options, "always")  # no one knows its id


def described(format: Format | None, *, finalizes: bool = False, syncs: bool = False) -> Shape:
    """The parameters, for our OpenAPI file."""
    fields = _fields(format, finalizes=finalizes, syncs=syncs)
    return takes({"type": "object", "properties": fields}, "multipart/form-data")


def _fields(format: Format | None, *, finalizes: bool, syncs: bool) -> Shape:
    text, boolean = {"type": "string"}, {"type": "boolean"}
    fields: Shape = {"simulation": boolean, "expect": text}
    if syncs:
        fields |= {"edits": {"enum": list(_EDITS)}}
    if syncs or finalizes:
        fields |= {"force": boolean, "maxShare": {"type": "number", "minimum": 0, "maximum": 100}}
    if finalizes and not format:
        fields |= {"batches": {"type": "integer", "minimum": 1}}
    if format:
        fields |= {"file": FILE, "fileId": text | {"format": "uuid"}, "fileName": text}
        fields |= dict.fromkeys(["deleteFile", "continueOnError", *["adopt"] * syncs], boolean)
        fields |= {name: {"enum": list(_ACTIONS)} for name in ("relationsAction", "attributesAction")}
    if format == "csv":
        fields |= dict.fromkeys(["template", *_CSV_DEFAULTS], text)
        fields |= dict.fromkeys(["headerRow", "strictQuotes", "ignoreLeadingWhitespace"], boolean)
    if format == "excel":
        fields |= {"template": text, "headerRow": boolean, "sheetName": text, "sheetIndex": {"type": "integer"}}
    if finalizes:
        fields |= {"finalizationStrategy": {"enum": list(_STRATEGIES)}, "missingAssetStatusId": text}
    return fields
