"""The feed verbs about columns, mappings and defaults."""

from typing import TYPE_CHECKING, Any

import click

from importer.cli import options, output
from importer.cli.session import verb

if TYPE_CHECKING:
    from importer.catalog import Catalog


@click.command()
@click.argument("name")
@options.as_json
@verb
def columns(catalog: "Catalog", name: str, as_json: bool) -> None:
    """List the source columns that a feed has seen: type, target, key, new or gone.

    \b
    Example:
      importer feed columns shop
    """
    _show_columns(catalog.feeds.columns(name), as_json)


@click.command("map")
@click.argument("name")
@click.argument("pairs", nargs=-1, metavar="[COLUMN=ATTRIBUTE]...")
@click.option("--unmap", multiple=True, metavar="COLUMN", help="Map it to nothing, whatever defaults and auto say.")
@click.option("--key", multiple=True, metavar="COLUMN", help="Mark it as a key, for a target that states none.")
@click.option("--no-key", multiple=True, metavar="COLUMN", help="Take that mark away.")
@click.option("--replace", is_flag=True, help="Unmap every column that is not given here.")
@click.option("--default", "as_default", is_flag=True, help="Also save these as defaults for this source type.")
@options.as_json
@verb
def map_(
    catalog: "Catalog",
    name: str,
    pairs: tuple[str, ...],
    unmap: tuple[str, ...],
    key: tuple[str, ...],
    no_key: tuple[str, ...],
    as_json: bool,
    **settings: bool,
) -> None:
    """Map source columns to attribute types, from the next run on.

    \b
    Examples:
      importer feed map shop notes=Description --default
      importer feed map shop --unmap notes --key id
      importer feed map shop --replace notes=Note "row_count=Row Count"
    """
    from importer.feeds.manage.columns import ColumnEdit

    if not (pairs or unmap or key or no_key or settings["replace"]) or not all("=" in pair for pair in pairs):
        raise click.UsageError("give COLUMN=ATTRIBUTE, --unmap, --key, --no-key or --replace")
    marks = dict.fromkeys(key, True) | dict.fromkeys(no_key, False)
    targets = [*(pair.rpartition("=")[::2] for pair in pairs), *((column, "") for column in unmap)]
    edits = [ColumnEdit(column, target, marks.pop(column, None)) for column, target in targets]
    edits += [ColumnEdit(column, None, is_key) for column, is_key in marks.items()]
    _show_columns(catalog.feeds.map(name, edits, **settings), as_json)


@click.group(invoke_without_command=True)
@click.option("--target", metavar="ATTRIBUTE", help="List only the defaults for this attribute type.")
@click.option("--source-type", metavar="TYPE", help="List only those for this type of source.")
@options.as_json
@verb
def defaults(catalog: "Catalog", as_json: bool, **filters: Any) -> None:
    """List, add or remove the mappings that hold for every feed of a source type.

    \b
    Examples:
      importer feed defaults --target Description
      importer feed defaults add csv notes Description
    """
    if click.get_current_context().invoked_subcommand is None:
        _show_defaults(catalog.feeds.defaults(**filters), as_json)


@defaults.command("add")
@click.argument("source_type")
@click.argument("column")
@click.argument("target", metavar="ATTRIBUTE")
@click.option("--key", is_flag=True, help="The column is a key, for targets that state none.")
@options.as_json
@verb
def add_default(catalog: "Catalog", as_json: bool, **default: Any) -> None:
    """Add a default. A column has one for each source type.

    \b
    Example:
      importer feed defaults add rest summary Description
    """
    _show_defaults([catalog.feeds.add_default(**default)], as_json)


@defaults.command("remove")
@click.argument("id", type=int)
@verb
def remove_default(catalog: "Catalog", id: int) -> None:
    """Remove a default, by the id that the list shows.

    \b
    Example:
      importer feed defaults remove 1042
    """
    catalog.feeds.remove_default(id)
    output.line(f"Default {id} is removed.")


@click.command()
@verb
def export(catalog: "Catalog") -> None:
    """Print the attribute types and the defaults, for `feed import` in another catalog.

    \b
    Example:
      importer feed export > mappings.json
    """
    output.document(catalog.feeds.export())


@click.command("import")
@click.argument("file")
@click.option("--force", is_flag=True, help="Overwrite the defaults that collide.")
@options.writes
@verb
def import_(catalog: "Catalog", file: str, as_json: bool, **settings: Any) -> None:
    """Merge in what `feed export` printed.

    \b
    Example:
      importer --db other.db feed import mappings.json
    """
    output.finish(catalog.feeds.load(file, **settings), as_json)


def _show_columns(found: list[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        return output.document(found)
    rows = []
    for column in found:
        targets = ", ".join(filter(None, [column["target"], *column["set"]]))
        key = "key" if column["key"] else ""
        rows.append([column["name"], column["type"], targets, column["mappedBy"], key, column["change"]])
    headers = ["column", "type", "target", "by", "key", "change"]
    output.table(headers, rows) if rows else output.line("No columns seen yet.")


def _show_defaults(found: list[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        return output.document(found)
    rows = [[str(d["id"]), d["sourceType"], d["column"], d["target"], "key" * d["key"]] for d in found]
    output.table(["id", "source", "column", "target", "key"], rows) if rows else output.line("No defaults.")


VERBS = [columns, map_, defaults, export, import_]
