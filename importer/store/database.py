"""Opening a catalog: its address, its format version, and its one write transaction."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from importer import log
from importer.errors import OUT_OF_MEMORY, CatalogError
from importer.sql.address import locate
from importer.store import tables
from importer.store.dialect import Dialect
from importer.store.sqlite import SQLite
from importer.store.store import Store
from importer.store.tables import FORMAT


class Database:
    def __init__(self, url: str | os.PathLike[str], seed: Callable[[Store], None], *, pooled: bool = False) -> None:
        """`seed` fills a new catalog."""
        self.dialect = dialect_for(os.fspath(url), pooled=pooled)
        self._seed = seed

    @contextmanager
    def read(self) -> Iterator[Store]:
        """A snapshot of the catalog or, where there is none, of an empty one. An older format is upgraded first."""
        with self._translating_errors():
            while self.dialect.exists():
                with self._reading() as connection:
                    revision = self._revision(connection)
                    if revision == FORMAT.revision:
                        yield Store(connection, self.dialect)
                        return
                if revision is None:
                    break
                if self.dialect.is_read_only:
                    with self.write(commit=False) as store:
                        yield store
                    return
                with self._writing(self.dialect, commit=True):
                    pass
            with self._writing(SQLite(None), commit=False) as store:
                yield store

    @contextmanager
    def write(self, *, commit: bool = True, on_wait: Callable[[], None] = lambda: None) -> Iterator[Store]:
        """The write transaction. Unless it is to `commit`, it neither creates nor alters a catalog."""
        with self._translating_errors():
            if commit and self.dialect.is_read_only:
                raise CatalogError(f"cannot write the catalog {self.dialect.label}: it or its folder is read-only")
            revision = self._stored_revision()
            dialect = self.dialect if commit else self.dialect.for_dry_run() if revision else SQLite(None)
            # Committed apart, so that a job that is killed leaves a catalog that opens, and readers need not wait.
            if commit and revision != FORMAT.revision:
                with dialect.engine.connect() as connection:
                    dialect.prepare(connection)
                with self._writing(dialect, True, on_wait):
                    pass
            with self._writing(dialect, commit, on_wait) as store:
                yield store

    @contextmanager
    def write_if_free(self) -> Iterator[Store | None]:
        """For a reader's upkeep. None if it would have to wait, to create a catalog, or to write where it may not."""
        with self._translating_errors():
            if self.dialect.is_read_only or not self.dialect.exists():
                yield None
                return
            with self.dialect.engine.connect() as connection, connection.begin():
                is_ready = (
                    self.dialect.begin_write_if_free(connection) and self._revision(connection) == FORMAT.revision
                )
                yield Store(connection, self.dialect) if is_ready else None

    @contextmanager
    def turn(self, on_wait: Callable[[], None]) -> Iterator[None]:
        """One pull or push at a time. They wait for the network, and so cannot hold the write lock."""
        with self._translating_errors(), self.dialect.turn(on_wait):
            yield

    def shrink(self, on_wait: Callable[[], None]) -> int:
        """Give back the space that pruned history took, and say how many bytes. A failure changes nothing."""
        try:
            with self._translating_errors():
                return self.dialect.shrink([past for _, past in tables.VERSIONS.values()], on_wait)
        except CatalogError as error:
            log.warning("space_not_given_back", reason=str(error))
            return 0

    @contextmanager
    def _reading(self) -> Iterator[sa.Connection]:
        with self.dialect.for_reading() as dialect, dialect.engine.connect() as connection, connection.begin():
            dialect.begin_read(connection)
            yield connection

    @contextmanager
    def _writing(self, dialect: Dialect, commit: bool, on_wait: Callable[[], None] = lambda: None) -> Iterator[Store]:
        with dialect.engine.connect() as connection, connection.begin() as transaction:
            if not dialect.try_begin_write(connection):
                log.warning("waiting_for_another_job", catalog=dialect.label)
                while not dialect.try_begin_write(connection):
                    on_wait()
            revision = self._revision(connection)
            if revision is None:
                self._create(Store(connection, dialect))
            elif revision != FORMAT.revision:
                self._upgrade(connection, revision)
            elif commit:  # the two above are committed apart from any job
                dialect.make_savepoints_safe(connection)
            store = Store(connection, dialect)
            yield store
            if commit:
                store.save_counter()
            else:
                transaction.rollback()

    def _upgrade(self, connection: sa.Connection, revision: str) -> None:
        log.warning("upgrading_catalog", catalog=self.dialect.label, format=revision, to=FORMAT.revision)
        try:
            with self._translating_errors():
                FORMAT.upgrade(connection)
        except CatalogError as error:
            raise CatalogError(
                f"{error}; an earlier release wrote it, and it has to be upgraded even to be read:"
                " run `importer jobs` once as its owner (nothing was changed)"
            ) from None

    def _stored_revision(self) -> str | None:
        if not self.dialect.exists():
            return None
        with self._reading() as connection:
            return self._revision(connection)

    def _revision(self, connection: sa.Connection) -> str | None:
        return FORMAT.stored_revision(connection, self.dialect.label)

    def _create(self, store: Store) -> None:
        FORMAT.create(store.connection, tables.metadata)
        store.connection.execute(tables.counter.insert().values(next_pk=1))
        self._seed(store)
        store.save_counter()

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        failures: tuple[type[Exception], ...] = (sa.exc.DBAPIError, *self.dialect.errors, *SQLite.errors)
        try:
            yield
        except Exception as error:
            # Ctrl-C in the middle of a query makes the clean-up fail too, and it is the Ctrl-C that should be reported.
            if interrupt := _behind(error, KeyboardInterrupt):
                raise interrupt from None
            if _behind(error, MemoryError):
                raise CatalogError(OUT_OF_MEMORY) from None
            if not isinstance(error, failures):
                raise
            cause = getattr(error, "orig", error)
            reason = " ".join(str(cause).partition("\n")[0].split())
            if getattr(cause, "sqlite_errorname", "") == "SQLITE_NOTADB":
                raise CatalogError(f"{self.dialect.label} is not a catalog: {reason}") from None
            raise CatalogError(f"cannot use the catalog {self.dialect.label}: {reason}") from None


def _behind(error: BaseException | None, kind: type[BaseException]) -> BaseException | None:
    while error is not None and not isinstance(error, kind):
        error = error.__context__
    return error


def dialect_for(address: str, *, pooled: bool = False) -> Dialect:
    place = locate(address)
    if isinstance(place, Path):
        return SQLite(place)
    from importer.store.postgres import PostgreSQL  # an optional extra

    return PostgreSQL(place, pooled=pooled)
