"""Options that several verbs share."""

from collections.abc import Callable
from typing import Any

import click

from importer.cli.session import current

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def together(*decorators: Decorator) -> Decorator:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


files = click.argument("files", nargs=-1, required=True, metavar="FILE...")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
always_json = click.option("--json", is_flag=True, expose_value=False, help="The default.")
expect = click.option(
    "--expect", metavar="CHECKSUM", help="Change nothing, and exit with 3, unless the changes are this dry run's plan."
)


def _for_review(context: click.Context, parameter: click.Parameter, value: object) -> None:
    if value is True and not context.params["dry_run"]:
        raise click.UsageError(f"{parameter.opts[0]} is for a dry run; give --dry-run too")
    setattr(current().review, str(parameter.name), value)


def _review_option(flag: str, **settings: Any) -> Decorator:
    return click.option(flag, expose_value=False, callback=_for_review, **settings)


report_format = _review_option(
    "--format",
    type=click.Choice(["text", "markdown", "github"]),
    default="text",
    help="markdown is for a comment on a pull request, and github prints annotations for GitHub Actions.",
)


def dry_run(help: str) -> Decorator:
    """`--dry-run` and the options for reviewing it. `output.finish` applies them."""
    return together(
        click.option("--dry-run", is_flag=True, is_eager=True, help=help),
        report_format,
        _review_option("--strict", is_flag=True, help="In a dry run, treat warnings as errors."),
        _review_option("--detailed-exitcode", is_flag=True, help="In a dry run, exit with 5 if there are changes."),
    )


writes = together(
    dry_run("Do the job, show its changes by field, and roll it back."),
    expect,
    as_json,
)
continue_on_error = click.option(
    "--continue-on-error",
    is_flag=True,
    help="Apply all but the commands that fail and those that depend on them.",
)
selection = together(
    click.option("--id", metavar="UUID", help="The resource's id."),
    click.option("--external", nargs=2, metavar="SYSTEM ENTITY", help="The pair that it is mapped as."),
    click.option("--community", metavar="NAME", help="A community, or the one that holds the domain."),
    click.option("--domain", metavar="NAME", help="A domain, or the one that holds the asset."),
    click.option("--asset", metavar="NAME", help="An asset's full name."),
)


def answer_format(*more: str) -> Decorator:
    """`--json` and `--format` for a question, which gets them as one argument, `format`."""

    def or_json(context: click.Context, parameter: click.Parameter, format: str) -> str:
        return "json" if context.meta["json"] else format

    def note(context: click.Context, parameter: click.Parameter, is_given: bool) -> None:
        context.meta["json"] = is_given

    return together(
        click.option("--json", is_flag=True, is_eager=True, expose_value=False, callback=note, help="Print JSON."),
        click.option(
            "--format",
            type=click.Choice(["text", "json", "csv", *more]),
            default="text",
            callback=or_json,
            help="How to print the answer. csv is for a spreadsheet.",
        ),
    )


def list_mode(what: str) -> Decorator:
    return click.option(
        f"--{what}",
        type=click.Choice(["replace", "add"]),
        default="replace",
        help=f"Whether listed {what} replace the stored ones of their type (the default), or are added to them.",
    )
