"""The feed verbs that write, try and run feeds."""

import json
import sys
from typing import TYPE_CHECKING, Any

import click

from importer.cli import feed_mappings, options, output
from importer.cli.session import verb
from importer.errors import exit_code_of
from importer.report.problem import Problem
from importer.report.wording import listing, plural

if TYPE_CHECKING:
    from importer.catalog import Catalog


@click.group(commands=feed_mappings.VERBS)
def feed() -> None:
    """Keep the catalog in step with an API, a database, a file or a change stream.

    \b
    Example:
      importer feed init postgresql://me@localhost/shop > shop.yaml && importer feed run shop.yaml
    """


@feed.command()
@click.argument("source")
@click.option("--depth", type=click.IntRange(1, 8), default=2, show_default=True, help="How many levels to open.")
@click.option("--name", help="The feed's name; by default, the source's.")
@click.option("--token", metavar="VARIABLE", help="The environment variable with a REST source's bearer token.")
@click.option("--records", metavar="EXPRESSION", help="Where a document or an answer has the records.")
@click.option("--targets", is_flag=True, help="Spell out the source type's standard targets, to edit them.")
@verb
def init(catalog: "Catalog", source: str, **settings: Any) -> None:
    """Print a working feed, inferred from a database's URL, a REST URL or a file.

    \b
    Examples:
      importer feed init sqlite:///shop.db > shop.yaml
      importer feed init https://api.example.com/reports --token API_TOKEN --depth 3
    """
    sys.stdout.write(catalog.feeds.init(source, **settings))


@feed.command()
@verb
def schema(catalog: "Catalog") -> None:
    """Print the JSON Schema of a feed file, with the source types of installed plug-ins.

    \b
    Example:
      importer feed schema > feed.schema.json
    """
    output.document(catalog.feeds.schema())


@feed.command()
@click.argument("feed", metavar="FILE|NAME")
@click.option("--limit", type=int, default=5, show_default=True, help="How many records to read.")
@options.as_json
@verb
def preview(catalog: "Catalog", feed: str, limit: int, as_json: bool) -> None:
    """Show some records beside the commands that they give.

    \b
    Example:
      importer feed preview shop.yaml --limit 2
    """
    shown = catalog.feeds.preview(feed, limit)
    if as_json:
        output.document(shown)
    else:
        for record in shown["records"]:
            output.line(f"{record['place']}: {json.dumps(record['record'], ensure_ascii=False)}", "1")
            for command in record["commands"]:
                output.line(f"  -> {json.dumps(command, ensure_ascii=False)}")
        output.problems(map(Problem.from_dict, shown["problems"]))
        output.line(f"{plural(len(shown['records']), 'record')} read; nothing was changed.", "1")
    sys.exit(any(problem["severity"] == "error" for problem in shown["problems"]))


@feed.command()
@click.argument("feed", metavar="FILE|NAME")
@click.option("--force", is_flag=True, help="Withdraw even what the guard would refuse.")
@click.option("--no-push", "push", flag_value=False, default=True, help="Neither pull nor push, despite sync.push.")
@options.writes
@verb
def run(catalog: "Catalog", feed: str, as_json: bool, **settings: Any) -> None:
    """Read a feed's source, and apply it as one job.

    \b
    Examples:
      importer feed run shop.yaml --dry-run
      importer feed run shop
    """
    report = catalog.feeds.run(feed, **settings)
    output.finish(report, as_json, exit_code_of(report.problems))


@feed.command()
@click.argument("file")
@click.option("--sample/--no-sample", "sampled", default=True, help="Whether to read some records, for their columns.")
@options.as_json
@verb
def add(catalog: "Catalog", file: str, sampled: bool, as_json: bool) -> None:
    """Store a feed, or a new version of it, for `serve` and `worker` to run on its schedule.

    \b
    Example:
      importer feed add shop.yaml
    """
    added = catalog.feeds.add(file, sampled=sampled)
    _tell(added, "is stored", as_json)


@feed.command("list")
@options.as_json
@verb
def list_(catalog: "Catalog", as_json: bool) -> None:
    """List the feeds, with their last and next run.

    \b
    Example:
      importer feed list --json
    """
    found = catalog.feeds.all()
    if as_json:
        output.document(found)
    elif found:
        output.table(
            ["feed", "source", "mode", "last run", "next run", "new columns", "gone columns"], map(_row, found)
        )
    else:
        output.line("No feeds.")


@feed.command()
@click.argument("name")
@options.as_json
@verb
def pause(catalog: "Catalog", name: str, as_json: bool) -> None:
    """Stop a feed's schedule. It can still be run by hand.

    \b
    Example:
      importer feed pause shop
    """
    catalog.feeds.pause(name)
    _tell(catalog.feeds.describe(name), "is paused", as_json)


@feed.command()
@click.argument("name")
@options.as_json
@verb
def resume(catalog: "Catalog", name: str, as_json: bool) -> None:
    """Start a feed's schedule again, from its next tick.

    \b
    Example:
      importer feed resume shop
    """
    catalog.feeds.resume(name)
    _tell(catalog.feeds.describe(name), "is resumed", as_json)


@feed.command()
@click.argument("name")
@options.writes
@verb
def reset(catalog: "Catalog", name: str, as_json: bool, **settings: Any) -> None:
    """Forget a feed's cursor, and let its system, mode, target names and keys change.

    \b
    Example:
      importer feed reset shop
    """
    output.finish(catalog.feeds.reset(name, **settings), as_json)


@feed.command()
@click.argument("name")
@options.writes
@verb
def remove(catalog: "Catalog", name: str, as_json: bool, **settings: Any) -> None:
    """Forget a feed, its schedule and its mappings. No resource is touched.

    \b
    Example:
      importer feed remove shop
    """
    output.finish(catalog.feeds.remove(name, **settings), as_json)


def _tell(feed: dict[str, Any], what: str, as_json: bool) -> None:
    if as_json:
        return output.document(feed)
    due = f"; `serve` or `worker` will run it at {output.moment(feed['nextRun'])}" if feed["nextRun"] else ""
    output.line(f"Feed {feed['name']} {what}{due}.")


def _row(feed: dict[str, Any]) -> list[object]:
    last = feed["lastRun"]
    idle = "paused" if feed["paused"] else "no schedule" if feed["added"] else "not added"
    return [
        feed["name"],
        feed["sourceType"],
        feed["mode"],
        last and f"{output.moment(last['finished'])} {last['result']}",
        output.moment(feed["nextRun"]) if feed["nextRun"] else idle,
        listing(feed["newColumns"], most=3),
        listing(feed["goneColumns"], most=3),
    ]


COMMANDS = [feed]
