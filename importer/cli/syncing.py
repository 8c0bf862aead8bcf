"""sync, finalize and syncs."""

import uuid
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from importer.cli import options, output
from importer.cli.session import current, verb
from importer.cli.tables import table_options
from importer.report.wording import listing, plural, quote

if TYPE_CHECKING:
    from importer.catalog import Catalog

_HEADERS = ["sync", "owns", "missing", "last cycle", "open cycle"]
_finalization = options.together(
    click.option(
        "--on-missing",
        metavar="remove|purge|keep|status:NAME",
        help="What happens to resources that the sync no longer lists. remove keeps those that carry other people's"
        " work, and purge does not. As last time by default, and at first remove.",
    ),
    click.option(
        "--max-share",
        type=float,
        metavar="PERCENT",
        help="The guard refuses to withdraw over 10 things and over this share of them. As last time by default,"
        " and at first 30.",
    ),
    click.option("--force", is_flag=True, help="Withdraw even what the guard would refuse."),
)


class _SyncCommand(click.Command):
    def parse_args(self, context: click.Context, arguments: list[str]) -> list[str]:
        """A batch with a mistyped option never runs, so it spoils its cycle."""
        given = list(arguments)
        try:
            return super().parse_args(context, arguments)
        except click.UsageError:
            if "--batch" in given and "--dry-run" not in given:
                with context.obj.running():
                    catalog = context.obj.catalog()
                    known = {sync["id"] for sync in catalog.syncs()}
                    if id := next((argument for argument in given if argument in known), None):
                        catalog.spoil(id)
            raise


def _announcing_batch(function: Callable[..., None]) -> Callable[..., None]:
    """Tables and their options are opened before `Catalog.sync` is called, and a batch can be lost there too."""

    @wraps(function)
    def announced(catalog: "Catalog", **arguments: Any) -> None:
        if arguments["batch"] and not arguments["dry_run"]:
            arguments["job_id"] = str(uuid.uuid4())
            catalog.spoil(arguments["id"], arguments["job_id"])
        function(catalog, **arguments)

    return announced


@click.command(cls=_SyncCommand)
@click.argument("id")
@options.files
@click.option("--batch", is_flag=True, help="Apply one part of a cycle, and withdraw nothing until finalize.")
@click.option(
    "--edits",
    type=click.Choice(["newest", "keep", "repair"]),
    help="Whether someone else's edit stays until the source has a new value, stays for good, or is overwritten."
    " As last time by default, and at first newest.",
)
@click.option("--adopt", is_flag=True, help="Own the listed resources and values, even those made by hand.")
@_finalization
@options.continue_on_error
@options.list_mode("attributes")
@options.writes
@verb
@_announcing_batch
@table_options
def sync(catalog: "Catalog", id: str, files: list[Any], as_json: bool, **settings: Any) -> None:
    """Apply files, and withdraw what this sync no longer states.

    \b
    Examples:
      importer sync warehouse tables.json --dry-run
      importer sync warehouse tables.json --on-missing status:Obsolete
      importer sync warehouse part-1.json --batch
    """
    output.finish(catalog.sync(id, *files, strict=current().review.strict, **settings), as_json)


@click.command()
@click.argument("id")
@click.option("--batches", type=click.IntRange(1), metavar="N", help="Refuse unless the cycle has had just N batches.")
@_finalization
@options.writes
@verb
def finalize(catalog: "Catalog", id: str, as_json: bool, **settings: Any) -> None:
    """End a cycle of batches, and withdraw what none of them stated.

    \b
    Example:
      importer finalize warehouse --batches 4
    """
    output.finish(catalog.finalize(id, **settings), as_json)


@click.command()
@click.argument("id", required=False)
@click.option("--forget", metavar="ID", help="Stop tracking a sync. No resource is touched.")
@click.option("--revert", metavar="UUID", help="Give this resource what the sync last stated, in place of its edits.")
@click.option("--field", metavar="FIELD", help="With --revert, only this field.")
@options.writes
@verb
def syncs(
    catalog: "Catalog",
    id: str | None,
    forget: str | None,
    revert: str | None,
    field: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """List the synchronizations; or show one, with the missing assets that it keeps and the edits to its values.

    \b
    Examples:
      importer syncs
      importer syncs warehouse
      importer syncs --forget warehouse
    """
    if (forget is not None and id is not None) or (revert and not id) or (field and not revert):
        raise click.UsageError("give ID, or ID --revert UUID [--field FIELD], or --forget ID")
    if forget is not None:
        output.finish(catalog.forget(forget, **settings), as_json)
    if id and revert:
        output.finish(catalog.revert_edits(id, revert, field, **settings), as_json)
    found = catalog.syncs() if id is None else catalog.describe_sync(id)
    if as_json:
        output.document(found)
    elif isinstance(found, dict):
        _show(found)
    elif found:
        output.table(_HEADERS, map(_row, found))
    else:
        output.line("No synchronizations.")


def _show(sync: dict[str, Any]) -> None:
    output.table(_HEADERS, [_row(sync)])
    output.line(
        "Settings: --on-missing {onMissing} --edits {edits} --max-share {maxShare:g}".format(**sync["settings"])
    )
    output.line()
    output.line(f"Missing at the source, and kept: {len(sync['kept']):,}", "1")
    for kept in sync["kept"]:
        work = f"; others' work: {', '.join(kept['work'])}" if kept["work"] else ""
        output.line(f"  {kept['name']} ({kept['status'] or kept['resourceType']}{work}) {kept['id']}")
    output.line(f"Different from the source: {len(sync['edits']):,}", "1")
    for edit in sync["edits"]:
        catalog, source = (listing(map(quote, edit[side])) or "nothing" for side in ("catalog", "source"))
        output.line(f"  {edit['name']}: {edit['field']} is {catalog}, and the source says {source} {edit['id']}")


def _row(sync: dict[str, Any]) -> list[object]:
    last, cycle = sync["lastCycle"], sync["openCycle"]
    return [
        sync["id"],
        ", ".join(plural(count, kind.lower()) for kind, count in sync["owns"].items() if count),
        sync["missing"],
        last and f"{output.moment(last['finished'])} {last['result']}",
        cycle and plural(cycle["batches"], "batch") + (", spoiled" if cycle["spoiled"] else ""),
    ]


COMMANDS = [sync, finalize, syncs]
