"""jobs, undo and prune."""

from datetime import timedelta
from typing import TYPE_CHECKING, Any

import click

from importer.cli import options, output
from importer.cli.session import verb
from importer.report.report import totals
from importer.report.wording import plural

if TYPE_CHECKING:
    from importer.catalog import Catalog


@click.command()
@click.argument("job", required=False)
@click.option("--limit", type=click.IntRange(1, 10**9), metavar="N", help="Only the latest N jobs.")
@options.as_json
@verb
def jobs(catalog: "Catalog", job: str | None, limit: int | None, as_json: bool) -> None:
    """List the jobs, or show one's report and changes.

    JOB is a job's id, the start of it, or "last".

    \b
    Examples:
      importer jobs --limit 10
      importer jobs last
    """
    if job is not None:
        output.show_report(catalog.job(job), as_json)
    elif as_json:
        output.array(catalog.jobs(limit))
    elif found := catalog.jobs(limit):
        output.table(["job", "finished", "by", "what", "result", "changes"], map(_row, found))
    else:
        output.line("No jobs.")


def _row(job: dict[str, Any]) -> list[object]:
    what = " ".join(filter(None, (job["verb"], job["sync"], job["subject"])))
    return [
        job["job"],
        output.moment(job["finished"]),
        job["actor"],
        what,
        job["result"] + (", undone" if job["undoneBy"] else ""),
        "+{} ~{} -{}".format(*totals(job["summary"]).values()),
    ]


@click.command()
@click.argument("job")
@click.option("--force", is_flag=True, help="Overwrite later changes, and remove what depends on what goes.")
@options.writes
@verb
def undo(catalog: "Catalog", job: str, as_json: bool, **settings: Any) -> None:
    """Put back what a job changed, as a new job.

    JOB is a job's id, the start of it, or "last": the last job that changed something.

    \b
    Examples:
      importer undo last --dry-run
      importer undo 5f2c81d0
    """
    output.finish(catalog.undo(job, **settings), as_json)


@click.command()
@click.option("--keep", type=click.IntRange(0, 10**9), metavar="N", help="Keep the history of the latest N jobs.")
@click.option("--older-than", type=click.IntRange(0, 10**5), metavar="DAYS", help="Keep that of the last DAYS days.")
@options.dry_run("Only count the jobs.")
@options.expect
@options.as_json
@verb
def prune(catalog: "Catalog", older_than: int | None, dry_run: bool, as_json: bool, **settings: Any) -> None:
    """Drop old jobs' changes, and give their space back. Their reports stay; they cannot be undone.

    \b
    Example:
      importer prune --older-than 90 --keep 20
    """
    age = None if older_than is None else timedelta(days=older_than)
    count = catalog.prune_history(older_than=age, dry_run=dry_run, **settings)
    if as_json:
        output.document(
            {"pruned": count, "dryRun": dry_run} | ({"plan": count.plan} if dry_run else {"freedBytes": count.freed})
        )
    else:
        history = f"the history of {plural(count, 'job')}"
        freed = f", and freed {count.freed / 1e6:,.1f} MB" if count.freed >= 10**5 else ""
        output.line(f"Would prune {history}. Plan {count.plan}" if dry_run else f"Pruned {history}{freed}.")
    output.exit_with(0, has_changes=bool(count))


COMMANDS = [jobs, undo, prune]
