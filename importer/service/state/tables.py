"""The service's own tables. Times are milliseconds since 1970. DBOS keeps its tables beside them."""

from pathlib import Path

import sqlalchemy as sa

from importer.sql.formats import Format, version_table

FORMAT = Format("0004", version_table("service_version"), Path(__file__).with_name("migrations"))

metadata = sa.MetaData()

key = sa.Table(
    "service_key",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("scopes", sa.Text, nullable=False),
    sa.Column("created", sa.BigInteger, nullable=False),
    sa.Column("expires", sa.BigInteger),
    sa.Column("revoked", sa.BigInteger),
)
_unrevoked = key.c.revoked.is_(None)
sa.Index("service_key_by_name", key.c.name, unique=True, sqlite_where=_unrevoked, postgresql_where=_unrevoked)

login = sa.Table(
    "service_login",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, nullable=False),
    sa.Column("csrf_token", sa.Text, nullable=False),
    sa.Column("expires", sa.BigInteger, nullable=False, index=True),
)

upload = sa.Table(
    "service_upload",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("content_type", sa.Text, nullable=False),
    sa.Column("size", sa.BigInteger, nullable=False),
    sa.Column("expires", sa.BigInteger, nullable=False),
)

upload_part = sa.Table(
    "service_upload_part",
    metadata,
    sa.Column("upload", sa.Text, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

# What a job was asked, its place in the order, and how it ended. Its workflow in DBOS has the same id.
job = sa.Table(
    "service_job",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("actor", sa.Text, nullable=False),
    sa.Column("verb", sa.Text, nullable=False),
    sa.Column("task", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False, index=True),
    sa.Column("result", sa.Text),
    sa.Column("message", sa.Text, nullable=False, default=""),
    sa.Column("submitted", sa.BigInteger, nullable=False),
    sa.Column("started", sa.BigInteger),
    sa.Column("finished", sa.BigInteger, index=True),
    sa.Column("canceled_too_late", sa.Boolean, nullable=False, server_default=sa.false()),
)

# What a job leaves to be read: lists, in slices, so that a page of a long one is cheap.
output = sa.Table(
    "service_output",
    metadata,
    sa.Column("job", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("start", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("stop", sa.BigInteger, nullable=False),
    sa.Column("items", sa.LargeBinary, nullable=False),
)

# A batch whose request has begun, and is not in the queue yet.
arrival = sa.Table(
    "service_arrival",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("sync", sa.Text, nullable=False),
)

# The options that were last chosen for a table, by a digest of its headers.
column_choice = sa.Table(
    "service_column_choice",
    metadata,
    sa.Column("headers", sa.Text, primary_key=True),
    sa.Column("options", sa.Text, nullable=False),
    sa.Column("chosen", sa.BigInteger, nullable=False),
)

# An OpenLineage event that is not in the catalog yet. `due` is 0 or, once it has failed, its next try.
lineage_event = sa.Table(
    "service_lineage_event",
    metadata,
    sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
    sa.Column("actor", sa.Text, nullable=False),
    sa.Column("received", sa.BigInteger, nullable=False),
    sa.Column("due", sa.BigInteger, nullable=False, index=True, default=0),
    sa.Column("job", sa.Text, index=True),
    sa.Column("failures", sa.Integer, nullable=False, default=0),
    sa.Column("problem", sa.Text, nullable=False, default=""),
    sa.Column("size", sa.Integer, nullable=False),
    sa.Column("event", sa.LargeBinary, nullable=False),
)
