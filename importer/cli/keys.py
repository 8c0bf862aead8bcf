"""keys create, list and revoke."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import click

from importer.cli import options, output
from importer.cli.session import current

if TYPE_CHECKING:
    from importer.service.state.keys import Key, Keys

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


@contextmanager
def _keys() -> Iterator["Keys"]:
    from importer.service.state.database import StateDatabase
    from importer.service.state.keys import Keys

    with current().running():
        yield Keys(StateDatabase(current().url))


def _lifetime(text: str) -> timedelta:
    if not (match := re.fullmatch(r"([1-9][0-9]{0,5})([smhd]?)", text)):
        raise ValueError("give a number and a unit (s, m, h or d), such as 90d")
    return timedelta(**{_UNITS[match[2] or "d"]: int(match[1])})


@click.group()
def keys() -> None:
    """Create, list and revoke the keys that `serve` accepts.

    \b
    Example:
      importer keys create etl --scope catalog:write
    """


@keys.command()
@click.argument("name")
@click.option(
    "--scope",
    "scopes",
    multiple=True,
    required=True,
    metavar="AREA:ACCESS",
    help="catalog, model, feeds or tenant, and read or write; write includes read. Repeat it for several.",
)
@click.option("--expires", type=_lifetime, metavar="AFTER", help="Such as 90d or 12h. By default, never.")
def create(name: str, scopes: tuple[str, ...], expires: timedelta | None) -> None:
    """Print a new key's secret. It is shown only this once.

    NAME is the user name that goes with the secret, and what the history shows.

    \b
    Example:
      SECRET=$(importer keys create etl --scope catalog:write --expires 90d)
    """
    with _keys() as store:
        click.echo(store.create(name, scopes, expires))


@keys.command("list")
@options.as_json
def list_keys(as_json: bool) -> None:
    """List the keys, without their secrets.

    \b
    Example:
      importer keys list
    """
    with _keys() as store:
        found = list(map(_describe, store.all()))
        if as_json:
            output.array(found)
        elif found:
            output.table(["name", "scopes", "state", "created", "expires"], map(_row, found))
        else:
            output.line("No keys.")


def _describe(key: "Key") -> dict[str, Any]:
    from importer.report.record import timestamp

    moments = {"created": key.created, "expires": key.expires, "revoked": key.revoked}
    stamps = {field: moment and timestamp(moment) for field, moment in moments.items()}
    return {"name": key.name, "scopes": key.scopes, "state": key.state, **stamps}


def _row(key: dict[str, Any]) -> list[object]:
    expires = output.moment(key["expires"]) if key["expires"] else "never"
    return [key["name"], " ".join(key["scopes"]), key["state"], output.moment(key["created"]), expires]


@keys.command()
@click.argument("name")
def revoke(name: str) -> None:
    """Make a key useless at once, with its sessions and tokens.

    \b
    Example:
      importer keys revoke etl
    """
    with _keys() as store:
        store.revoke(name)
        output.line(f"Revoked {name}.")


COMMANDS = [keys]
