"""The options that describe CSV files and workbooks, and the template verb."""

import re
from collections.abc import Callable, Iterator
from functools import wraps
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from importer.cli import options, output
from importer.cli.session import current, verb

if TYPE_CHECKING:
    from importer.catalog import Catalog

_PASSWORD = re.compile(r"(?<=[^:/]):(?!//)[^@]*(?=@)|(?<=[?&])\w*password=[^&]*&?")


def character(context: click.Context, parameter: click.Parameter, given: str | None) -> str | None:
    return "\t" if given in ("tab", "\\t") else given


def _constants(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, str] | None:
    pairs = [[part.strip() for part in pair.split("=", 1)] for pair in given]
    if not all(len(pair) == 2 and all(pair) for pair in pairs):
        raise click.BadParameter('write HEADER=VALUE, such as "Domain=Glossary"')
    return dict(pairs) or None


def _column_map(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> Any:
    fields: dict[str, list[str]] = {}
    for header, _, field in (map(str.strip, pair.rpartition("=")) for pair in given):
        if not (header and field):
            raise click.BadParameter('write HEADER=FIELD, such as "Business Term=Name"')
        fields.setdefault(header, []).append(field)
    return fields or None


_OPTIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "template": ("--template", {"metavar": "FILE", "help": "Tables: commands with ${n} or ${Header} in them."}),
    "column_map": (
        "--map",
        {
            "metavar": "HEADER=FIELD",
            "multiple": True,
            "callback": _column_map,
            "help": "Tables: what a column is. '{Table}.{Column}=Name' joins columns.",
        },
    ),
    "new_attributes": (
        "--new-attribute",
        {"metavar": "NAME", "multiple": True, "help": "Tables: add an attribute type for text, if it is not there."},
    ),
    "ignore_columns": (
        "--ignore-column",
        {"metavar": "HEADER", "multiple": True, "help": "Tables: skip a column, by its header or letter."},
    ),
    "constants": (
        "--set",
        {
            "metavar": "HEADER=VALUE",
            "multiple": True,
            "callback": _constants,
            "help": "Tables: one value for a column that is not there.",
        },
    ),
    "ignore_rows": (
        "--ignore-row",
        {"metavar": "ROWS", "multiple": True, "help": "Tables: skip rows, as in 4,7-9,12-."},
    ),
    "keep_rows": ("--keep-row", {"metavar": "ROWS", "multiple": True, "help": "Tables: take doubtful rows as data."}),
    "header_row": ("--header-row/--no-header-row", {"default": None, "help": "Tables: whether there is a header."}),
    "skip_rows": ("--skip-rows", {"type": click.IntRange(0), "metavar": "N", "help": "Tables: rows of title."}),
    "date_order": ("--date-order", {"type": click.Choice(["dmy", "mdy", "ymd"]), "help": "Tables: of 01/02/2026."}),
    "decimal": ("--decimal", {"type": click.Choice([".", ","]), "help": "Tables: the decimal mark."}),
    "list_separator": ("--list-separator", {"metavar": "CHAR", "help": "Tables: between the values of one cell."}),
    "keep_spaces": ("--keep-spaces", {"is_flag": True, "default": None, "help": "Tables: do not trim cells."}),
    "format": (
        "--input-format",
        {"type": click.Choice(["csv", "excel"]), "help": "Tables: where the file's name does not tell."},
    ),
    "sheet_name": ("--sheet --sheet-name", {"metavar": "NAME", "help": "Excel: the sheet; by default the first."}),
    "sheet_index": ("--sheet-index", {"type": click.IntRange(0), "metavar": "N", "help": "Excel: the sheet, from 0."}),
    "encoding": ("--encoding", {"metavar": "NAME", "help": "CSV: such as cp1257; by default it is detected."}),
    "separator": ("--separator", {"metavar": "CHAR", "callback": character, "help": 'CSV: between cells, or "tab".'}),
    "quote": ("--quote", {"metavar": "CHAR", "help": 'CSV: around a cell; " by default.'}),
    "escape": ("--escape", {"metavar": "CHAR", "help": "CSV: makes a separator or a quote literal."}),
    "strict_quotes": ("--strict-quotes", {"is_flag": True, "default": None, "help": "CSV: drop what is not quoted."}),
    "ignore_leading_whitespace": (
        "--ignore-leading-whitespace",
        {"is_flag": True, "default": None, "help": "CSV: skip spaces before a cell, even with --keep-spaces."},
    ),
}


def table_options(function: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and passes as a `Table` or a `Folder` each of the `files` that they describe."""

    @wraps(function)
    def with_tables(catalog: "Catalog", files: tuple[str, ...], **arguments: Any) -> None:
        from importer.readers.folder import Folder, is_folder
        from importer.readers.tables.table import Table, is_table

        settings = {name: value for name in _OPTIONS if (value := arguments.pop(f"table_{name}")) not in (None, ())}
        is_described = [bool(settings) and not file.lower().endswith(".json") for file in files]
        if settings and not any(is_described):
            raise click.UsageError(f"{_OPTIONS[next(iter(settings))][0].split()[0]} is for CSV files and workbooks")
        invocation = list(_invocation(click.get_current_context()))
        inputs = [
            (Folder if is_folder(file) else Table)(file, invocation=invocation, **settings)
            if described or is_table(file) or is_folder(file)
            else file
            for file, described in zip(files, is_described, strict=True)
        ]
        function(catalog, files=inputs, **arguments)

    added = (click.option(*flags.split(), f"table_{name}", **rest) for name, (flags, rest) in _OPTIONS.items())
    return options.together(*added)(with_tables)


def _invocation(context: click.Context) -> Iterator[str]:
    """The running command without its tables' options, for a problem to suggest others."""
    root = context.find_root()
    yield "importer"
    if root.get_parameter_source("db") == ParameterSource.COMMANDLINE:
        yield from ("--db", _PASSWORD.sub("", current().url))  # a job's report is stored, and shown to others
    yield from context.command_path.removeprefix(root.command_path).split()
    for parameter in context.command.params:
        name = parameter.name or ""
        if context.get_parameter_source(name) == ParameterSource.COMMANDLINE and not name.startswith("table_"):
            given = (vars(current().review) | context.params).get(name, True)
            for value in given if isinstance(given, tuple) else [given]:
                yield from parameter.opts[:1] if isinstance(parameter, click.Option) else ()
                yield from [] if isinstance(value, bool) else [str(value)]


@click.command()
@click.argument(
    "files",
    type=click.Path(dir_okay=False, readable=False),
    metavar="FILE",
    callback=lambda context, parameter, file: (file,),
)
@options.always_json
@verb
@table_options
def template(catalog: "Catalog", files: list[Any]) -> None:
    """Print the template that a table's headers amount to, for editing.

    \b
    Example:
      importer template terms.xlsx > template.json && importer run terms.xlsx --template template.json
    """
    output.document(catalog.template(*files))


COMMANDS = [template]
