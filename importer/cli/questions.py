"""find and changes."""

import sys
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from importer.cli import options, output
from importer.cli.session import current, verb
from importer.report.change import ACTIONS, Change
from importer.report.wording import plural

if TYPE_CHECKING:
    from importer.catalog import Catalog

Record = dict[str, Any]

_LONGEST_EXCERPT = 60
_MOST_ON_A_TERMINAL = 200
_place = options.together(
    click.option("--domain", metavar="NAME", help="Only in this domain."),
    click.option("--community", metavar="NAME", help="Only in this community, or one below it."),
)


@click.command()
@click.argument("text", nargs=-1)
@click.option("--type", multiple=True, metavar="NAME", help="Of this asset type, or a subtype.")
@click.option("--status", multiple=True, metavar="NAME", help="With this status.")
@click.option("--tag", multiple=True, metavar="NAME", help="With this tag.")
@click.option("--owner", multiple=True, metavar="NAME", help="A user or group with a role on it, or on what holds it.")
@click.option("--missing", multiple=True, metavar="NAME", help='Without this attribute, or without "owner" or "tags".')
@_place
@click.option("--limit", type=click.IntRange(1, 10**9), metavar="N", help="Only the first N.")
@options.answer_format()
@verb
def find(catalog: "Catalog", text: tuple[str, ...], limit: int | None, format: str, **criteria: Any) -> None:
    """Find assets by their names, descriptions and fields.

    TEXT is looked for in names and descriptions, whatever the letter case and accents. The best matches come first.
    Given twice, an option takes either value, and --missing asks for both.

    \b
    Examples:
      importer find customer email
      importer find --type Column --missing Description
      importer find --community Finance --owner ann --format csv > ann.csv
    """
    from importer.views.tables.answers import ASSET_COLUMNS

    current().progress_unit = "resources"
    found = catalog.find(" ".join(text), **criteria)
    shown = islice(found, limit)
    if format == "json":
        output.array(shown)
    elif format == "csv":
        output.csv(ASSET_COLUMNS, shown)
    else:
        count = output.long_table(["name", "type", "status", "domain", "description"], map(_asset_row, shown))
        output.line(f"{plural(count, 'asset')}." if count else "No assets match.", "1")
    if next(found, None):
        click.echo("note: more assets match; leave out --limit for all", err=True)


def _asset_row(asset: Record) -> list[str]:
    description = asset["description"] or ""
    if len(description) > _LONGEST_EXCERPT:
        description = description[: _LONGEST_EXCERPT - 1] + "…"
    return [asset["name"], asset["type"], asset["status"], asset["domain"], description]


@click.command()
@click.option(
    "--since", default="7d", metavar="WHEN", help="An age (30min, 12h, 7d, 2w), a day or a time. Default: 7d."
)
@click.option("--until", metavar="WHEN", help="Likewise. A day counts whole, and UTC is assumed.")
@_place
@click.option("--actor", metavar="NAME", help="Only those that this user or key made.")
@click.option("--by", type=click.Choice(["domain", "actor"]), help="Count them by domain, or by who made them.")
@options.answer_format()
@verb
def changes(catalog: "Catalog", by: Any, format: str, **criteria: Any) -> None:
    """List what has changed lately, newest first.

    \b
    Examples:
      importer changes --since 7d --domain Warehouse
      importer changes --since 2026-01-01 --until 2026-03-31 --by actor
      importer changes --actor ann --format csv > ann.csv
    """
    from importer.views.tables.answers import changes_as_csv, changes_as_json

    found = catalog.changes(by=by, **criteria)
    if format == "json":
        output.pieces(changes_as_json(found.heading, found, by))
    elif format == "csv":
        output.pieces(changes_as_csv(found, by))
    else:
        shown = islice(found, _MOST_ON_A_TERMINAL if sys.stdout.isatty() else None)
        count = _print_groups(list(found), by) if by else _print_changes(shown)
        period = f"since {output.moment(found.since)}" + (f" until {output.moment(found.until)}" if found.until else "")
        if next(found, None):
            output.line(
                f"These are the latest {count} changes {period}. {output.PIPE_IT} `--by domain` counts them.", "1"
            )
        else:
            output.line(f"{plural(count, 'change') if count else 'No changes'} {period}.", "1")
    if pruned := found.pruned:
        jobs, last = plural(pruned["jobs"], "job"), output.moment(pruned["until"])
        click.echo(f"warning: the history is pruned up to {last}, so this lacks the changes of {jobs}", err=True)


def _print_changes(records: Iterator[Record]) -> int:
    job, count = None, 0
    for record in records:
        if record["job"] != job:
            job = record["job"]
            output.line(f"{output.moment(record['time'])} {record['actor']} (job {job})", "1")
        fields = record["fields"] if record["action"] == "updated" else {}
        output.changes([Change(record["resourceType"], record["action"], record["name"], fields)], "  ", rest=None)
        count += 1
    return count


def _print_groups(groups: list[Record], by: str) -> int:
    if groups:
        names = ["domain", "community"] if by == "domain" else ["actor"]
        rows = ([*(group[name] or "-" for name in names), *(group[action] for action in ACTIONS)] for group in groups)
        output.table([*names, *ACTIONS], rows)
    return sum(group[action] for group in groups for action in ACTIONS)


COMMANDS = [find, changes]
