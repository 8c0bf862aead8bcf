"""From a source's URL to its database."""

from pathlib import Path

import sqlalchemy as sa

from importer.feeds.expressions.expression import Data
from importer.feeds.plugin import FeedSource
from importer.feeds.sources.databases.alchemy import AlchemyDatabase
from importer.feeds.sources.databases.base import SourceDatabase
from importer.feeds.sources.databases.mysql import MySqlDatabase
from importer.feeds.sources.databases.postgres import PostgresDatabase
from importer.feeds.sources.databases.sqlite import SQLiteDatabase
from importer.remote.secrets import secrets_in_url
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


class DatabaseSource(FeedSource):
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

    def without_url_secret(self, prefix: str) -> tuple[Data, str]:
        url = database_url(self.settings["url"])
        if secrets_in_url(bare := url._replace(password=None).render_as_string()):
            return super().without_url_secret(prefix)
        variable = "PGPASSWORD" if url.drivername.startswith("postgres") else f"{prefix}_PASSWORD"
        settings = self.settings | {"url": bare, "password": {"env": variable}}
        return settings, f"put the password in the environment variable {variable}"


def _database(url: sa.URL, folder: Path) -> SourceDatabase:
    match _EXTRAS.get(backend := url.get_backend_name(), backend):
        case "postgres":
            return PostgresDatabase(url)
        case "mysql":
            return MySqlDatabase(url)
        case "sqlite":
            return SQLiteDatabase(url, folder)
        case "duckdb":
            from importer.feeds.sources.databases.duckdb import DuckDbDatabase

            return DuckDbDatabase(url, folder)
    return AlchemyDatabase(url)
