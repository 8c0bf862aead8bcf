"""From a source's URL to its database."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from importer.feeds.expressions.expression import Data
from importer.feeds.plugin.source import Reader
from importer.feeds.sources.databases.alchemy import Alchemy
from importer.feeds.sources.databases.database import Database
from importer.feeds.sources.databases.mysql import MySql
from importer.feeds.sources.databases.postgres import Postgres
from importer.feeds.sources.databases.sqlite import SQLite
from importer.report.problem import Fault
from importer.report.wording import quote

_EXTRAS = {"postgres": "postgres", "postgresql": "postgres", "mysql": "mysql", "mariadb": "mysql", "duckdb": "duckdb"}


def database_url(text: str) -> sa.URL:
    try:
        url = sa.make_url(text)
        if "@" not in (url.host or ""):
            return url
    except (sa.exc.ArgumentError, ValueError):
        pass
    message = "this is no database URL, such as postgresql://user@host/name or sqlite:///file.db"
    raise Fault("bad-value", message, "/source/url")


class DatabaseReader(Reader):
    def __init__(self, settings: Data, folder: Path) -> None:
        super().__init__(settings, folder)
        url = database_url(self.secrets.reveal(settings["url"], is_public=True))
        if "password" in settings:
            url = url.set(password=self.secrets.reveal(settings["password"]))
        try:
            self._database = _database(url, folder)
        except (ImportError, sa.exc.ArgumentError) as error:
            backend = url.get_backend_name()
            extra = _EXTRAS.get(url.drivername)
            advice = f"; install the {extra} extra: pip install 'catalog-importer[{extra}]'" if extra else ""
            message = f"the driver for {quote(backend)} is not installed: {error}{advice}"
            raise Fault("not-found", self.secrets.hide(message), "/source/url") from None
        except (ValueError, TypeError):  # their text would quote it
            raise Fault("bad-value", "a parameter of this URL has a wrong value", "/source/url") from None

    @contextmanager
    def _open(self) -> Iterator[Database]:
        try:
            with self._database.open():
                yield self._database
        except Fault as fault:
            raise self.error(fault.code, fault.message) from None


def _database(url: sa.URL, folder: Path) -> Database:
    match _EXTRAS.get(backend := url.get_backend_name(), backend):
        case "postgres":
            return Postgres(url)
        case "mysql":
            return MySql(url)
        case "sqlite":
            return SQLite(url, folder)
        case "duckdb":
            from importer.feeds.sources.databases.duckdb import DuckDb

            return DuckDb(url, folder)
    return Alchemy(url)
