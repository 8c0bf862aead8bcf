"""Where the service's state lives: a second file beside a SQLite catalog, or a second schema in PostgreSQL."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from tenacity import Retrying, stop_after_delay, wait_random

from importer.errors import CatalogError
from importer.service.state.tables import FORMAT, key, metadata
from importer.sql.address import label_of, locate
from importer.sql.engines import POOL, postgres_engine


class StateDatabase:
    def __init__(self, catalog_url: str | os.PathLike[str]) -> None:
        """Creates the tables, or upgrades them."""
        catalog = locate(catalog_url)
        self._label = f"the service's database beside {label_of(catalog)}"
        self.path: Path | None = None
        self.schema: str | None = None
        with self.translating_errors():
            if isinstance(catalog, Path):
                self.path = Path(f"{catalog.absolute()}-service")
                self.engine = _open_sqlite(self.path, self._label)
            else:
                self.engine, self.schema = _open_postgres(catalog, self._label)

    @contextmanager
    def begin(self) -> Iterator[sa.Connection]:
        """A short transaction. One that only reads never waits."""
        with self.translating_errors(), self.engine.begin() as connection:
            yield connection

    def rows(self, query: sa.Executable) -> list[Any]:
        with self.begin() as connection:
            return list(connection.execute(query))

    def change(self, statement: sa.Executable) -> int:
        """Returns how many rows it changed."""
        with self.begin() as connection:
            return connection.execute(statement).rowcount

    @contextmanager
    def translating_errors(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.IntegrityError:
            raise
        except (sa.exc.DBAPIError, sa.exc.TimeoutError, sqlite3.Error) as error:
            reason = str(getattr(error, "orig", error)).partition("\n")[0]
            raise CatalogError(f"cannot use {self._label}: {reason}") from None


def _open_sqlite(path: Path, label: str) -> sa.Engine:
    if sqlite3.sqlite_version_info < (3, 35):  # for RETURNING
        raise CatalogError(
            f"the service needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version};"
            " use a newer Python, or a PostgreSQL catalog"
        )
    # Only its owner may read it. An existing file is left alone: closing one drops this process's SQLite locks on it.
    with suppress(FileExistsError):
        path.touch(mode=0o600, exist_ok=False)
    # As DBOS has it: the driver begins a transaction, and takes the lock, at the first write.
    arguments = {"isolation_level": "IMMEDIATE", "timeout": 60, "check_same_thread": False}
    engine = sa.create_engine(sa.URL.create("sqlite", database=str(path)), connect_args=arguments, **POOL)
    sa.event.listen(engine, "connect", lambda driver, _: driver.execute("PRAGMA foreign_keys=ON"))
    with engine.begin() as connection:
        # Retried, since changing the journal mode fails at once if another process is doing the same.
        for attempt in Retrying(stop=stop_after_delay(5), wait=wait_random(0, 0.05), reraise=True):
            with attempt:
                connection.exec_driver_sql("PRAGMA auto_vacuum=FULL")  # a deleted upload gives its space back
                connection.exec_driver_sql("PRAGMA journal_mode=WAL").close()
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        _migrate(connection, label)
    return engine


def _open_postgres(url: sa.URL, label: str) -> tuple[sa.Engine, str]:
    engine = postgres_engine(url, pooled=True)
    with engine.connect() as connection:
        home = connection.scalar(sa.select(sa.func.current_schema()))
    schema = "importer_service" if home == "public" else f"importer_service_{home}"
    with engine.begin() as connection:
        # A stricter level would take its snapshot before the lock, and miss the work of the process that held it.
        connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.func.hashtext(schema))))
        if not sa.inspect(connection).has_schema(schema):
            connection.execute(sa.schema.CreateSchema(schema))
        # Alembic's ALTER TABLE knows nothing of `schema_translate_map`.
        connection.execute(sa.select(sa.func.set_config("search_path", sa.func.quote_ident(schema), True)))
        _migrate(connection, label)
    engine.update_execution_options(schema_translate_map={None: schema})
    return engine, schema


def _migrate(connection: sa.Connection, label: str) -> None:
    if not sa.inspect(connection).has_table(key.name):
        FORMAT.create(connection, metadata)
    elif FORMAT.stored_revision(connection, label) != FORMAT.revision:
        FORMAT.upgrade(connection)
