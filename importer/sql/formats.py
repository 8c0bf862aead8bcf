"""The version of a set of tables, and the Alembic migrations that lead to it."""

import threading
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from importer.errors import CatalogError

_ENVIRONMENT = Path(__file__).with_name("alembic")
_alembic_lock = threading.Lock()  # Alembic keeps the running migration in a global


def version_table(name: str) -> sa.Table:
    """Alembic's own table, kept apart from the others as Alembic expects."""
    return sa.Table(name, sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True))


@dataclass(frozen=True)
class Format:
    revision: str
    """The last migration's. Revisions are numbered, so that a newer format can be told from an older one."""
    version: sa.Table
    migrations: Path

    def stored_revision(self, connection: sa.Connection, label: str) -> str | None:
        """None where no version was ever recorded. A newer format is refused."""
        if not sa.inspect(connection).has_table(self.version.name):
            return None
        revision: str | None = connection.scalar(sa.select(self.version))
        if revision is None:
            raise CatalogError(f"{label} is damaged: its format version is missing")
        if revision > self.revision:
            raise CatalogError(
                f"{label} was written by a newer version of importer"
                f" (format {revision}, and this one reads up to {self.revision}); upgrade importer"
            )
        return revision

    def create(self, connection: sa.Connection, tables: sa.MetaData) -> None:
        """A new database needs no migration. A test holds that the migrations lead to the same tables."""
        tables.create_all(connection, checkfirst=False)
        self.version.create(connection)
        connection.execute(self.version.insert().values(version_num=self.revision))

    def upgrade(self, connection: sa.Connection, to: str = "head") -> None:
        """Runs within the caller's transaction, which holds the lock."""
        from alembic import command  # slow to import
        from alembic.config import Config

        config = Config(attributes={"connection": connection, "version_table": self.version.name})
        config.set_main_option("path_separator", "newline")
        for option, path in (("script_location", _ENVIRONMENT), ("version_locations", self.migrations)):
            config.set_main_option(option, str(path).replace("%", "%%"))
        with _alembic_lock:
            command.upgrade(config, to)
