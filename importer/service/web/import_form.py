"""The import form's fields as a task, and a task as those fields again."""

from collections.abc import Collection
from typing import Any

import msgspec
from msgspec.structs import replace

from importer.errors import UsageError
from importer.readers.tables.options import TableOptions
from importer.report.wording import printable, quote
from importer.service.bodies import Form
from importer.service.jobs.task import File, Task
from importer.service.web import sync_settings
from importer.sync.policy import check_id

_TABLE_TEXTS = ("sheet_name", "separator", "encoding", "date_order", "decimal", "list_separator", "quote", "escape")

Fields = dict[str, str]


def fields_of_form(form: Form) -> Fields:
    return {part.name: form.text(part.name) for part in form.parts if part.name not in ("file", "template")}


def fields_of_files(files: list[File]) -> Fields:
    """A file input cannot be filled in, so the form names the uploads that it holds in a hidden field."""
    return {"kept_files": msgspec.json.encode([replace(file, options={}) for file in files]).decode()}


def fields_of_template(text: str) -> Fields:
    return {"kept_template": text, "keep_template": "on"}


def kept_files(fields: Fields) -> list[File]:
    try:
        files = msgspec.json.decode(fields.get("kept_files") or "[]", type=list[File])
    except msgspec.DecodeError:
        raise UsageError("this form is damaged; load the page again") from None
    return [replace(file, name=printable(file.name), options={}) for file in files]


def task_of(fields: Fields, syncs: Collection[str]) -> Task:
    """A dry run, with no files yet. Spaces around a name are a slip, unless one of the `syncs` has them."""
    options: dict[str, Any] = {"continue_on_error": True} if fields.get("continue_on_error") else {}
    options |= {"attributes": "add"} if fields.get("attributes") else {}
    if fields.get("mode") != "sync":
        return Task("run", [], options | ({"relations": "add"} if fields.get("relations") else {}), dry_run=True)
    sync = fields.get("sync", "")
    if not sync.strip():
        raise UsageError("a sync needs a name, by which it is known the next time")
    check_id(sync := sync if sync in syncs else sync.strip())
    options |= sync_settings.options(fields.get)
    return Task("sync", [sync], options | ({"adopt": True} if fields.get("adopt") else {}), dry_run=True)


def table_options(fields: Fields) -> dict[str, Any]:
    """The keyword arguments of `Table` that are filled in."""
    options: dict[str, Any] = {name: fields[name] for name in _TABLE_TEXTS if fields.get(name)}
    if options.get("separator") in ("tab", "\\t"):
        options["separator"] = "\t"
    if header := fields.get("header_row"):
        options["header_row"] = header == "yes"
    if skipped := fields.get("skip_rows", "").strip():
        if not (skipped.isascii() and skipped.isdigit() and len(skipped) < 10):
            raise UsageError(f"the rows to skip are a number, not {quote(skipped)}")
        options["skip_rows"] = int(skipped)
    if fields.get("keep_spaces"):
        options["keep_spaces"] = True
    for name in ("ignore_columns", "new_attributes", "ignore_rows", "keep_rows"):
        if listed := _lines(fields.get(name, "")):
            options[name] = listed
    for line in _lines(fields.get("column_map", "")):
        header, _, field = map(str.strip, line.rpartition("="))
        if not (header and field):
            raise UsageError(f'write what a column is as HEADER=FIELD, such as "Begriff=Name", not {quote(line)}')
        options.setdefault("column_map", {}).setdefault(header, []).append(field)
    for line in _lines(fields.get("constants", "")):
        header, _, value = map(str.strip, line.partition("="))
        if not (header and value):
            raise UsageError(f'write a missing column as HEADER=VALUE, such as "Domain=Glossary", not {quote(line)}')
        options.setdefault("constants", {})[header] = value
    TableOptions(**options).check()
    if fields.get("keep_template") and "kept_template" in fields:
        options["template"] = fields["kept_template"]
    return options


def fields_of_task(task: Task) -> Fields:
    table = next((file.options for file in task.files if file.format != "json"), {})
    fields = {name: str(value) for name, value in (task.options | table).items() if value and value != "replace"}
    fields |= {"mode": task.verb, "sync": task.arguments[0] if task.verb == "sync" else ""}
    fields["separator"] = table.get("separator", "").replace("\t", "tab")
    fields["header_row"] = {True: "yes", False: "no", None: ""}[table.get("header_row")]
    fields["skip_rows"] = str(table.get("skip_rows", ""))
    fields |= {name: ",".join(table.get(name, ())) for name in ("ignore_rows", "keep_rows")} | fields_of_columns(table)
    if "template" in fields:
        fields |= fields_of_template(fields.pop("template"))
    return fields | fields_of_files(task.files)


def fields_of_columns(options: dict[str, Any]) -> Fields:
    pairs = TableOptions(column_map=options.get("column_map")).mapped_pairs()
    return {
        "column_map": "\n".join(map("=".join, pairs)),
        "constants": "\n".join(map("=".join, options.get("constants", {}).items())),
        **{name: "\n".join(options.get(name, ())) for name in ("ignore_columns", "new_attributes")},
    }


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]
