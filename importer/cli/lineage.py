"""lineage."""

from typing import TYPE_CHECKING, Any

import click

from importer.cli import options, output
from importer.cli.session import verb
from importer.report import lineage_text
from importer.report.lineage import Direction

if TYPE_CHECKING:
    from importer.catalog import Catalog


@click.command()
@click.argument("name", required=False)
@click.option("--downstream", is_flag=True, help="What it feeds: what a change to it can break.")
@click.option("--upstream", is_flag=True, help="What it comes from.")
@click.option("--depth", metavar="N", type=click.IntRange(min=1), help="At most N hops; all by default.")
@options.selection
@options.answer_format("tree", "mermaid")
@verb
def lineage(
    catalog: "Catalog", downstream: bool, upstream: bool, depth: int | None, format: str, **selection: Any
) -> None:
    """Show where an asset's data comes from, and where it goes.

    If only one asset has the NAME, it needs no domain. Without --downstream or --upstream, it shows both.

    \b
    Examples:
      importer lineage sales.orders --downstream
      importer lineage customers.email --upstream --depth 2 --format mermaid
    """
    direction: Direction | None = None if downstream == upstream else "downstream" if downstream else "upstream"
    found = catalog.lineage(direction=direction, depth=depth, **selection)
    if format == "json":
        output.document(found.to_dict())
    elif format == "csv":
        output.csv(lineage_text.COLUMNS, lineage_text.rows(found))
    else:
        for text in lineage_text.mermaid(found) if format == "mermaid" else lineage_text.tree(found):
            output.line(text)


COMMANDS = [lineage]
