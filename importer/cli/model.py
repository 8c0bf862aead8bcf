"""model load, dump and infer."""

from typing import TYPE_CHECKING, Any

import click

from importer.cli import options, output
from importer.cli.session import verb
from importer.cli.tables import table_options

if TYPE_CHECKING:
    from importer.catalog import Catalog


@click.group()
def model() -> None:
    """Load, print or infer the operating model: types, statuses, roles and users.

    \b
    Example:
      importer model infer assets.json > model.json && importer model load model.json
    """


@model.command()
@options.files
@options.writes
@verb
def load(catalog: "Catalog", files: tuple[str, ...], as_json: bool, **settings: Any) -> None:
    """Add and update entries, from model files or saved Collibra REST listings.

    \b
    Example:
      importer model load assetTypes.json attributeTypes.json
    """
    output.finish(catalog.load_model(*files, **settings), as_json)


@model.command()
@options.always_json
@verb
def dump(catalog: "Catalog") -> None:
    """Print the whole model as a model file.

    \b
    Example:
      importer model dump > model.json
    """
    output.document(catalog.dump_model())


@model.command()
@options.files
@options.always_json
@verb
@table_options
def infer(catalog: "Catalog", files: list[Any]) -> None:
    """Print a model file for the types, communities and domains that some files use and the catalog lacks.

    \b
    Example:
      importer model infer assets.json > model.json
    """
    output.document(catalog.infer_model(*files))


COMMANDS = [model]
