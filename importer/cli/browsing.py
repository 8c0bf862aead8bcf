"""export, show, delete and mappings."""

import io
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import click

from importer.cli import options, output
from importer.cli.session import verb
from importer.cli.tables import character
from importer.kinds import TARGET_FIELD
from importer.report.change import Change
from importer.spool import chunked

if TYPE_CHECKING:
    from importer.catalog import Catalog


@click.command()
@click.option("--community", metavar="NAME", help="Only this community and all within it.")
@click.option("--domain", metavar="NAME", help="Only this domain. A table then has only its assets' rows and columns.")
@click.option("--type", metavar="NAME", help="Only assets of this type or a subtype. Likewise.")
@click.option("--ids", is_flag=True, help="JSON: identify resources by id, so that a rename travels as a rename.")
@click.option(
    "--format",
    type=click.Choice(["json", "csv", "xlsx"]),
    help="csv and xlsx give a table to edit and import again. By default as --output is named, or json.",
)
@click.option("-o", "--output", "path", metavar="FILE", help="Write to a file; an export that fails leaves it alone.")
@click.option(
    "--separator", default=",", metavar="CHAR", callback=character, help="Between CSV cells; a comma by default."
)
@options.always_json
@verb
def export(catalog: "Catalog", format: str | None, path: str | None, separator: str, ids: bool, **part: Any) -> None:
    """Print the sorted commands, or the table, that rebuild the catalog.

    \b
    Examples:
      importer export > backup.json
      importer export --community Finance
      importer export --domain Glossary -o glossary.xlsx
    """
    format = format or {".csv": "csv", ".xlsx": "xlsx"}.get(Path(path or "").suffix.lower(), "json")
    with _destination(path) as file:
        if format == "xlsx" and file.isatty():
            raise click.UsageError("a workbook is not for a terminal; give --output FILE")
        if format == "json":
            output.array(catalog.export(ids=ids, **part))
        else:
            catalog.export_table(file.buffer, format=format, separator=separator, **part)


@contextmanager
def _destination(path: str | None) -> Iterator[TextIO]:
    """Standard output, or a draft that stands in for it and is copied to the path if all goes well."""
    if path in (None, "-"):
        yield sys.stdout
        return
    with tempfile.TemporaryFile() as draft, io.TextIOWrapper(draft, "utf-8") as text:
        with redirect_stdout(text):
            yield text
        text.seek(0)
        with Path(path or "").open("wb") as file:
            shutil.copyfileobj(draft, file)


@click.command()
@click.argument("name", required=False)
@options.selection
@click.option("--history", is_flag=True, help="Tell who changed it, when and how.")
@options.as_json
@verb
def show(catalog: "Catalog", history: bool, as_json: bool, **selection: Any) -> None:
    """Show one resource.

    NAME is an asset's name, its display name or the end of its name. If only one asset has it, it needs no domain.

    \b
    Examples:
      importer show customers.email
      importer show --community Data --domain Warehouse --asset sales.orders
      importer show --external DWH sales.orders --history
    """
    if as_json:
        output.document(catalog.history(**selection) if history else catalog.show(**selection))
    elif history:
        for job in catalog.history(**selection):
            what = " ".join(filter(None, (job["verb"], job["sync"], job["subject"])))
            output.line(f"{output.moment(job['finished'])} {job['actor']}: {what} (job {job['job']})", "1")
            output.changes(
                (Change(c["resourceType"], c["action"], c["name"], c["fields"]) for c in job["changes"]), "  "
            )
    else:
        resource = catalog.details(**selection)
        output.line(f"{resource['resourceType']} {resource['name']}", "1")
        rows = [("id", resource["id"])]
        rows += [
            (field, "\n".join(value) if isinstance(value, list) else value)
            for field, value in resource["fields"].items()
        ]
        rows += [(relation["role"], relation["name"]) for relation in resource["relations"]]
        rows += [("mapped as", " ".join(mapping.values())) for mapping in resource["mappings"]]
        output.table(["", ""], rows)


@click.command()
@options.selection
@click.option("--recursive", is_flag=True, help="Delete a community's or domain's contents too.")
@options.writes
@verb
def delete(catalog: "Catalog", as_json: bool, **settings: Any) -> None:
    """Delete one resource. Its mappings stay, as orphans.

    \b
    Examples:
      importer delete --external DWH sales.orders
      importer delete --community Data --domain Staging --recursive --dry-run
    """
    output.finish(catalog.delete(**settings), as_json)


@click.command()
@click.argument("old_id")
@click.argument("new_id")
@options.writes
@verb
def merge(catalog: "Catalog", old_id: str, new_id: str, as_json: bool, **settings: Any) -> None:
    """Move people's work from one asset to another, and delete the first.

    A sync's report suggests this when a column has been renamed. `importer syncs ID` lists the assets that it keeps.

    \b
    Example:
      importer merge 0199c4f2-5b1e-7c3a-a0d1-2f6b8c9e4a10 0199c4f9-1d07-7e55-a3b2-7c41d0e9f562 --dry-run
    """
    output.finish(catalog.merge(old_id, new_id, **settings), as_json)


@click.command()
@click.option("--system", metavar="SYSTEM", help="Only those of this external system.")
@click.option("--orphaned", is_flag=True, help="Only those whose resource is gone.")
@click.option("--prune", is_flag=True, help="Delete the orphaned ones.")
@options.writes
@verb
def mappings(
    catalog: "Catalog", system: str | None, orphaned: bool, prune: bool, as_json: bool, **settings: Any
) -> None:
    """List the mappings from external ids to resources.

    \b
    Examples:
      importer mappings --system DWH --orphaned
      importer mappings --prune --dry-run
    """
    if prune:
        output.finish(catalog.prune_mappings(system, **settings), as_json)
    found = catalog.mappings(system, orphaned=orphaned)
    if as_json:
        output.array(found)
        return
    page = None
    for page in chunked(found):
        output.table(["system", "entity", "resource", "id"], map(_mapping_row, page))
    if page is None:
        output.line("No mappings.")


def _mapping_row(mapping: dict[str, Any]) -> list[object]:
    target = next(
        (f"{field} {mapping[field].get('name', '')}" for field in TARGET_FIELD if field in mapping),
        "(orphan)",
    )
    return [mapping["externalSystemId"], mapping["externalEntityId"], target, mapping["dgcId"]]


COMMANDS = [export, show, delete, merge, mappings]
