"""The search index: each resource's tokens, in FTS5 or in a `tsvector`, and the backlog of what it does not have yet.

It is no part of the schema. The first search creates it, and it may be dropped at any time.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
import sqlalchemy as sa
from pyroaring import BitMap64

from importer.store import jobs, versions
from importer.store.dialect import driver
from importer.store.rows import Resource
from importer.store.store import Store
from importer.store.tables import PREFIX, resource

_ENTRIES = f"{PREFIX}search"
_GIN = f"{_ENTRIES}_by_tokens"
_BACKLOG = sa.Table(
    f"{_ENTRIES}_backlog",
    sa.MetaData(),
    sa.Column("recipe", sa.Text),
    sa.Column("last_job", sa.BigInteger),
    sa.Column("pks", sa.LargeBinary),
)
_WRITING = ("INSERT", "DELETE")
# Whoever may read or write the resources may do the same with their index. A `regrole` comes quoted.
_GRANTS = (
    "SELECT privilege_type, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END"
    f" FROM pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner))) WHERE oid = '{resource.name}'::regclass"
)
_SEGMENT = 2**14
_FEW = 5000
_AT_ONCE = 2000


class Backlog(NamedTuple):
    recipe: str
    """How the tokens were made."""
    last_job: int
    pks: BitMap64
    """The resources whose entries are missing, out of date or left over, as that job left the catalog."""
    has_index: bool = True


@dataclass(frozen=True)
class AllOf:
    parts: Sequence["Tokens"]


@dataclass(frozen=True)
class AnyOf:
    parts: Sequence["Tokens"]


Tokens = str | AllOf | AnyOf
"""A token is made of small letters, digits and `._=^#@~`."""
_EVERY, _NONE = "@every", "@none"


def _allowed(store: Store, *privileges: str) -> dict[str, bool]:
    """For each of the two tables that is there, whether this user has the privileges on it."""
    names = f"('{_ENTRIES}', '{_BACKLOG.name}')"
    granted = " AND ".join(f"has_table_privilege(oid, '{privilege}')" for privilege in privileges)
    # Another schema on the search path may have a catalog too.
    here = "relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())"
    sqlite = f"SELECT name, 1 FROM sqlite_master WHERE name IN {names}"
    postgres = f"SELECT relname, {granted} FROM pg_class WHERE relname IN {names} AND {here}"
    return dict(driver(store.connection).execute(sqlite if store.is_sqlite else postgres))


def may(store: Store, *privileges: str) -> bool:
    """Whether there is an index that this user may read, and do more with."""
    return sum(_allowed(store, "SELECT", *privileges).values()) == 2


def prepare_for_writing(store: Store) -> bool:
    """Create the index if it is not there, and say whether this user may write it."""
    execute = driver(store.connection).execute
    if len(found := _allowed(store, "SELECT")) == 2:
        return may(store, *_WRITING)
    for name in found:
        execute(f"DROP TABLE {name}")
    _BACKLOG.create(store.connection)
    if store.is_sqlite:
        options = "detail=none, columnsize=0, tokenize=\"ascii tokenchars '._=^#@~'\""
        execute(f"CREATE VIRTUAL TABLE {_ENTRIES} USING fts5(tokens, {options})")
        return True
    execute(f"CREATE TABLE {_ENTRIES} (pk int8 PRIMARY KEY, tokens tsvector NOT NULL)")
    execute(f"CREATE INDEX {_GIN} ON {_ENTRIES} USING gin (tokens)")
    for privilege, role in execute(_GRANTS).fetchall():
        execute(f"GRANT {privilege} ON {_ENTRIES}, {_BACKLOG.name} TO {role}")
    return True


def stored_backlog(store: Store) -> Backlog | None:
    row = store.connection.execute(sa.select(_BACKLOG)).first() if may(store) else None
    return None if row is None else Backlog(row.recipe, row.last_job, BitMap64.deserialize(row.pks))


def backlog(store: Store, recipe: str) -> Backlog:
    """As of now. Every row names the job that wrote it, so this costs as much as what has changed."""
    stored = stored_backlog(store)
    if stored and stored.recipe == recipe:
        return _brought_forward(store, stored)
    everything = versions.written_since(store, Resource, -1)
    if stored:
        everything |= _brought_forward(store, stored).pks
    return Backlog(recipe, jobs.next_number(store) - 1, everything, has_index=False)


def _brought_forward(store: Store, stored: Backlog) -> Backlog:
    last_job = jobs.next_number(store) - 1
    if last_job == stored.last_job:
        return stored
    changed = versions.changed_between(store, Resource, stored.last_job + 1, last_job)
    return Backlog(stored.recipe, last_job, stored.pks | changed)


def note_removals(store: Store) -> None:
    """Before the history is pruned, since only the history tells what has been removed."""
    if may(store, *_WRITING) and (stored := stored_backlog(store)):
        save(store, _brought_forward(store, stored))


def save(store: Store, new: Backlog) -> None:
    pks = new.pks.copy()
    pks.run_optimize()
    store.connection.execute(_BACKLOG.delete())
    store.connection.execute(_BACKLOG.insert().values((new.recipe, new.last_job, pks.serialize())))


def replace(store: Store, pks: Collection[int], entries: Mapping[int, Collection[str]]) -> None:
    """Those of the `pks` that are not among the `entries` are removed."""
    key = sa.column("rowid" if store.is_sqlite else "pk", sa.BigInteger)
    store.connection.execute(sa.table(_ENTRIES, key).delete().where(store.dialect.among(key, pks)))
    raw = driver(store.connection)
    if store.is_sqlite:
        rows = [(pk, " ".join([*tokens, _EVERY])) for pk, tokens in sorted(entries.items())]
        raw.executemany(f"INSERT INTO {_ENTRIES} (rowid, tokens) VALUES (?, ?)", rows)
        return
    texts = msgspec.json.encode({pk: " ".join([*tokens, _EVERY, _segment(pk)]) for pk, tokens in entries.items()})
    raw.execute(
        f"INSERT INTO {_ENTRIES} SELECT key::int8, value::tsvector FROM json_each_text(%s::json)", [texts.decode()]
    )
    # GIN puts new entries in a list that every search reads through. Only its owner may have them sorted in now.
    owned = f"oid = '{_GIN}'::regclass AND pg_has_role(relowner, 'USAGE')"
    raw.execute(f"SELECT gin_clean_pending_list(oid) FROM pg_class WHERE {owned}")


def candidates(store: Store, tokens: Tokens) -> Iterator[int]:
    """The resources whose entries have these tokens, in `pk` order. The first come without reading the rest."""
    if not store.is_sqlite:
        yield from _by_segment(store, tokens)
        return
    query = f"SELECT rowid FROM {_ENTRIES} WHERE {_ENTRIES} MATCH ? AND rowid > ? ORDER BY rowid LIMIT {_AT_ONCE}"
    expression, pks = _written(tokens, '"', " AND ", " OR "), [0]
    while pks := [pk for (pk,) in driver(store.connection).execute(query, [expression, pks[-1]])]:
        yield from pks
        if len(pks) < _AT_ONCE:
            return


def _by_segment(store: Store, tokens: Tokens) -> Iterator[int]:
    """GIN gathers all matches before it gives one. So where they are many, it is asked for a segment at a time."""
    raw = driver(store.connection)

    def having(tokens: Tokens, start: int, most: int) -> list[int]:
        # The subquery and the `+ 0` leave the planner no reason to pass over the GIN index.
        query = f"SELECT pk FROM {_ENTRIES} WHERE tokens @@ (SELECT %s::tsquery) AND pk + 0 >= %s LIMIT %s"
        return sorted(pk for (pk,) in raw.execute(query, [_written(tokens, "'", " & ", " | "), start, most]))

    start, may_be_few = 0, True
    while first := raw.execute(f"SELECT min(pk) FROM {_ENTRIES} WHERE pk >= %s", [start]).fetchone()[0]:
        pks = having(AllOf([tokens, _segment(first)]), start, _SEGMENT)
        yield from pks
        start = (first // _SEGMENT + 1) * _SEGMENT
        if may_be_few and len(pks) < 100:
            if len(rest := having(tokens, start, _FEW)) < _FEW:
                yield from rest
                return
            may_be_few = False


def _segment(pk: int) -> str:
    return f"@{pk // _SEGMENT}"


def _written(tokens: Tokens, quote: str, both: str, either: str) -> str:
    if isinstance(tokens, str):
        return quote + tokens + quote
    joint, if_empty = (both, _EVERY) if isinstance(tokens, AllOf) else (either, _NONE)
    return f"({joint.join(_written(part, quote, both, either) for part in tokens.parts or [if_empty])})"
