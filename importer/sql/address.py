"""Where a catalog is: in a SQLite file, or in a PostgreSQL database."""

import os
from importlib.util import find_spec
from pathlib import Path

import sqlalchemy as sa

from importer.errors import CatalogError, UsageError


def locate(given: str | os.PathLike[str]) -> Path | sa.URL:
    """A SQLite file's path, or the URL to connect to. An address may hold a password, so no message repeats it."""
    address = os.fspath(given)
    if "://" not in address:
        if "password=" in address or ("@" in address and ":" in address.partition("@")[0][2:]):
            raise UsageError("the catalog's address is neither a path nor a URL such as postgresql://user@host/name")
        return _file(address)
    try:
        url = sa.make_url(address)
    except (sa.exc.ArgumentError, ValueError):
        raise UsageError("the catalog's URL is not of the form postgresql://user:password@host:port/name") from None
    if url.get_backend_name() == "sqlite":
        return _file(url.database or "")
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise UsageError(f"a catalog is in SQLite or PostgreSQL, not {url.get_backend_name()}")
    if "@" in f"{url.host}{url.database}" or (url.password and "@" in address.partition("?")[2] and not url.database):
        raise UsageError('the catalog\'s URL has more than one "@"; write one in a password as %40')
    if not find_spec("psycopg"):
        raise CatalogError("PostgreSQL needs the postgres extra: pip install 'catalog-importer[postgres]'")
    return url.set(drivername="postgresql+psycopg", query={"connect_timeout": "10", **url.query})


def _file(path: str) -> Path:
    if path in ("", ":memory:"):
        raise UsageError("a catalog needs a file: one in memory would be lost after each job")
    return Path(path).expanduser()


def label_of(place: Path | sa.URL) -> str:
    """What messages call it: without a password."""
    if isinstance(place, Path):
        return str(place)
    return str(sa.URL.create("postgresql", place.username, host=place.host, port=place.port, database=place.database))
