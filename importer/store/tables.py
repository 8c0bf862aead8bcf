"""The schema. Each versioned table has a twin, `..._past`, with the versions that jobs have replaced."""

from pathlib import Path
from typing import Any, NamedTuple, get_args

import msgspec
import sqlalchemy as sa

from importer.report.record import JobRecord
from importer.report.report import Result, Summary
from importer.sql.formats import Format, version_table
from importer.store import rows

PREFIX = "importer_"  # a PostgreSQL schema may hold other people's tables too
FORMAT = Format("0007", version_table(PREFIX + "version"), Path(__file__).with_name("migrations") / "versions")

metadata = sa.MetaData()

# SQLite makes only an INTEGER key its row id. "C" makes PostgreSQL sort as SQLite does.
_INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_COLUMN_TYPES: dict[Any, sa.types.TypeEngine[Any]] = {
    int: _INTEGER,
    int | None: _INTEGER,
    str: _TEXT,
    str | None: _TEXT,
    bytes: sa.LargeBinary(),
    bool: sa.Boolean(),
    Result: _TEXT,
    Summary: sa.JSON(),
}


class Versions(NamedTuple):
    current: sa.Table
    past: sa.Table


def _columns(row: type[msgspec.Struct]) -> list[sa.Column[Any]]:
    return [
        sa.Column(
            f.encode_name,
            _COLUMN_TYPES[f.type],
            key=f.name,
            nullable=type(None) in get_args(f.type),
            autoincrement=False,
        )
        for f in msgspec.structs.fields(row)
    ]


def _table(name: str, columns: list[sa.Column[Any]], key: str, unique: str = "", indexed: str = "") -> sa.Table:
    """`unique` and `indexed` list indexes separated by spaces; commas separate the columns of one."""
    indexes = [
        sa.Index(f"{PREFIX}{name}_by_{spec.split(',')[0]}", *spec.split(","), unique=is_unique)
        for specs, is_unique in ((unique, True), (indexed, False))
        for spec in specs.split()
    ]
    return sa.Table(PREFIX + name, metadata, *columns, sa.PrimaryKeyConstraint(*key.split(",")), *indexes)


def _versioned(name: str, row: type[msgspec.Struct], unique: str = "", indexed: str = "", past: str = "") -> Versions:
    until = sa.Column("until", _INTEGER, nullable=False)
    return Versions(
        _table(name, _columns(row), "pk", unique, indexed),
        _table(f"{name}_past", [*_columns(row), until], "until,pk", indexed=f"pk job {past}"),
    )


VERSIONS: dict[type[Any], Versions] = {
    rows.ModelEntry: _versioned("model_entry", rows.ModelEntry),
    rows.Resource: _versioned("resource", rows.Resource, "uuid name_key,scope", "parent job,kind", "uuid"),
    rows.Relation: _versioned(
        "relation", rows.Relation, "source,type,target", "target,type,source job", "source target"
    ),
    rows.Mapping: _versioned("mapping", rows.Mapping, "uuid entity,system resource,system", "job", "resource"),
    rows.Sync: _versioned("sync", rows.Sync, "name"),
    rows.Claim: _versioned("claim", rows.Claim),
    rows.Batch: _versioned("batch", rows.Batch, indexed="sync"),
    rows.Mark: _versioned("mark", rows.Mark),
    rows.MissingBatch: _versioned("spoiler", rows.MissingBatch),
    rows.Feed: _versioned("feed", rows.Feed, "name"),
    rows.Default: _versioned("feed_default", rows.Default, "source_type,column_name"),
    rows.FeedState: _versioned("feed_state", rows.FeedState, "name"),
    rows.Child: _versioned("child", rows.Child, indexed="parent,feed child,feed"),
    rows.Memo: _versioned("memo", rows.Memo, indexed="subject,feed"),
    rows.Tenant: _versioned("tenant", rows.Tenant),
    rows.Base: _versioned("base", rows.Base, "id", "row,version job"),
    rows.Supplement: _versioned("supplement", rows.Supplement),
}

resource = VERSIONS[rows.Resource].current
relation = VERSIONS[rows.Relation].current
mapping = VERSIONS[rows.Mapping].current
feed = VERSIONS[rows.Feed].current

# Derived from the complex relations' facts, so that one can be found from its assets.
leg = _table("leg", [sa.Column(name, _INTEGER) for name in ("asset", "holder")], "asset,holder", indexed="holder,asset")
job = _table("job", _columns(JobRecord), "number", "uuid", "sync,number")
report = _table(
    "report", [sa.Column("number", _INTEGER, autoincrement=False), sa.Column("report", _TEXT, nullable=False)], "number"
)
# What a push has set out to send, until it has been read back.
sent = _table("sent", _columns(rows.Sent), "id")
receipt_book = _table(
    "receipt_book",
    [sa.Column("sync", _INTEGER, autoincrement=False), sa.Column("data", sa.LargeBinary(), nullable=False)],
    "sync",
)
# A page has the receipts of assets with keys from `low` to `high`.
receipt_page = _table(
    "receipt_page",
    [
        *(sa.Column(name, _INTEGER, nullable=False) for name in ("sync", "job", "number", "low", "high")),
        sa.Column("data", sa.LargeBinary(), nullable=False),
    ],
    "sync,job,number",
)
# Compressing the pages would cost a first import a twentieth of its time.
_UNCOMPRESSED = sa.DDL("ALTER TABLE %(table)s ALTER data SET STORAGE EXTERNAL")  # type: ignore[no-untyped-call]
sa.event.listen(receipt_page, "after_create", _UNCOMPRESSED.execute_if(dialect="postgresql"))
counter = _table("counter", [sa.Column("next_pk", _INTEGER, autoincrement=False)], "next_pk")
