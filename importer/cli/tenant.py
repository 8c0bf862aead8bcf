"""pull, push and status."""

import sys
from typing import TYPE_CHECKING, Any, NoReturn

import click
import msgspec

from importer.cli import diffs, options, output
from importer.cli.session import current, verb
from importer.errors import UNREACHABLE
from importer.report.change import ACTIONS, Change
from importer.report.report import Report, change_count
from importer.report.wording import listing

if TYPE_CHECKING:
    from importer.catalog import Catalog


def _finish(report: Report, as_json: bool) -> NoReturn:
    # A push that is repeated to see its diff would send the rest.
    rest = output.PIPE_IT if report.dry_run else "`importer push --dry-run | less` lists all that still waits."
    output.finish(report, as_json, 4 if any(error.code == UNREACHABLE for error in report.errors) else 0, rest)


def _guard(what: str) -> options.Decorator:
    return options.together(
        click.option(
            "--max-share",
            type=float,
            metavar="PERCENT",
            help=f"The guard refuses to {what} over 10 things and over this share of them. 30 by default.",
        ),
        click.option("--force", is_flag=True, help=f"{what.capitalize()} even what the guard would refuse."),
    )


@click.command()
@click.argument("url", required=False)
@click.option(
    "--community",
    "communities",
    multiple=True,
    metavar="NAME",
    help="Only this community, by name or id, and those below it. Repeat it for more. As last time by default.",
)
@click.option("--all", "everything", is_flag=True, help="All communities, as at first.")
@click.option("--model-only", is_flag=True, help="Only the types, statuses, roles, users and groups.")
@click.option("--prefer", type=click.Choice(["tenant", "local"]), help="Which side wins where both have changed.")
@_guard("remove")
@options.writes
@verb
def pull(
    catalog: "Catalog", url: str | None, communities: tuple[str, ...], everything: bool, as_json: bool, **settings: Any
) -> None:
    """Merge what a Collibra tenant holds into the catalog. Give its URL the first time.

    Sign in with COLLIBRA_USER and COLLIBRA_PASSWORD, COLLIBRA_CLIENT_ID and COLLIBRA_CLIENT_SECRET, or COLLIBRA_TOKEN.

    \b
    Examples:
      importer pull https://acme.collibra.com --community Finance
      importer pull --prefer tenant
    """
    if communities and everything:
        raise click.UsageError("give --community or --all, not both")
    current().progress_unit = "read"
    report = catalog.pull(url, communities=communities if communities or everything else None, **settings)
    if not report.dry_run:
        report.changes = None  # `importer jobs JOB` lists them
    _finish(report, as_json)


@click.command()
@click.option("--delete", is_flag=True, help="Also delete there what is deleted here. That cannot be undone.")
@_guard("delete")
@options.writes
@verb
def push(catalog: "Catalog", as_json: bool, **settings: Any) -> None:
    """Send the tenant what has changed since the last pull or push.

    \b
    Examples:
      importer push --dry-run
      importer push --expect 5f2c81d0a3b94e6c8d7f1e2a3b4c5d6e
      importer undo last && importer push
    """
    current().progress_unit = "read"
    try:
        report = catalog.push(**settings)
    except KeyboardInterrupt:
        click.echo("interrupted; a part may have arrived, and the next push finishes it", err=True)
        sys.exit(130)
    if report.ok and not (report.dry_run or as_json):
        report.changes = None
    _finish(report, as_json)


@click.command()
@click.option("--limit", type=click.IntRange(0), metavar="N", help="List at most N changes; 100 at first.")
@options.as_json
@verb
def status(catalog: "Catalog", limit: int | None, as_json: bool) -> None:
    """Show the tenant, the last pull and push, and what waits to be pushed. It makes no request.

    \b
    Example:
      importer status
    """
    found = catalog.status() if limit is None else catalog.status(limit)
    if as_json:
        output.document(found)
    elif found["tenant"] is None:
        output.line("This catalog tracks no tenant. Start with `importer pull URL`.")
    else:
        _show(found, as_excerpt=limit is None and sys.stdout.isatty())


def _show(status: dict[str, Any], *, as_excerpt: bool) -> None:
    output.line(f"Tenant: {status['tenant']}")
    output.line(f"Communities: {listing(status['communities']) or 'all'}")
    for name, job in (("pull", status["lastPull"]), ("push", status["lastPush"])):
        when = job and f"{output.moment(job['finished'])} by {job['actor']}, {job['result']}, job {job['job']}"
        output.line(f"Last {name}: {when or 'never'}")
    if status["unfinished"]:
        output.line("A push has not finished, so some of this may have arrived. Push again to finish it.", "33")
    rows = [[kind, *(counts[action] for action in ACTIONS)] for kind, counts in status["waiting"].items()]
    total = change_count(status["waiting"])
    changes = msgspec.convert(status["changes"], list[Change])
    if as_excerpt:
        totals = {(action, kind): counts[action] for kind, counts in status["waiting"].items() for action in ACTIONS}
        output.lines(diffs.excerpt(changes, f"`importer status --limit {total}` lists them all.", totals))
    else:
        output.changes(changes, rest=None)
        if total > len(changes):
            output.line(f"and {total - len(changes):,} more; --limit lists them")
    if total:
        output.table(["waiting", *ACTIONS], [row for row in rows if any(row[1:])])
    output.line("`importer push --dry-run` checks this against the tenant." if total else "Nothing waits.", "1")


COMMANDS = [pull, push, status]
