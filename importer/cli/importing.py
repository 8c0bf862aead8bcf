"""run and validate."""

from typing import TYPE_CHECKING, Any

import click

from importer.cli import options, output
from importer.cli.session import current, verb
from importer.cli.tables import table_options

if TYPE_CHECKING:
    from importer.catalog import Catalog


@click.command()
@options.files
@options.continue_on_error
@options.list_mode("relations")
@options.list_mode("attributes")
@options.writes
@verb
@table_options
def run(catalog: "Catalog", files: list[Any], as_json: bool, **settings: Any) -> None:
    """Apply command files, CSV files, workbooks and folders of them, in one transaction.

    \b
    Examples:
      importer run communities.json assets.json
      importer run assets.json --dry-run
      importer run imports/ --dry-run --format markdown
      importer run terms.xlsx --sheet Finance
      ./extract.sh | importer run - --json
    """
    output.finish(catalog.run(*files, strict=current().review.strict, **settings), as_json)


@click.command()
@options.files
@click.option("--assume-existing", is_flag=True, help="Take unknown resources and types as given, and list them.")
@click.option("--strict", is_flag=True, help="Treat warnings, and all that Collibra refuses, as errors.")
@click.option(
    "--model",
    multiple=True,
    metavar="FILE",
    help="Load a model file for this check only. No type or status is then assumed.",
)
@options.report_format
@options.as_json
@verb
@table_options
def validate(catalog: "Catalog", files: list[Any], as_json: bool, **settings: Any) -> None:
    """Tell every problem in command files and tables, and change nothing.

    \b
    Examples:
      importer validate assets.json
      importer validate assets.json --assume-existing --strict --format github
    """
    report = catalog.validate(*files, **settings)
    if as_json:
        output.finish(report, as_json)
    output.show_validation(report)
    output.exit_with(report.exit_code)


COMMANDS = [run, validate]
