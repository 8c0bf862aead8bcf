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
from importer.store.tables import PREFIX

_ENTRIES = f"{PREFIX}search"
_GIN = f"{_ENTRIES}_by_tokens"
_BACKLOG = sa.Table(
    f"{_ENTRIES}_backlog",
    sa.MetaData(),
    sa.Column("recipe", sa.Text),
    sa.Column("last_job", sa.BigInteger),
    sa.Column("pks", sa.LargeBinary),
)
_SEGMENT = 2**14
_FEW = 5000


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


def create(store: Store) -> None:
    if store.has(_BACKLOG.name):
        return
    execute = store.connection.exec_driver_sql
    execute(f"DROP TABLE IF EXISTS {_ENTRIES}")
    if store.is_sqlite:
        options = "detail=none, columnsize=0, tokenize=\"ascii tokenchars '._=^#@~'\""
        execute(f"CREATE VIRTUAL TABLE {_ENTRIES} USING fts5(tokens, {options})")
    else:
        execute(f"CREATE TABLE {_ENTRIES} (pk int8 PRIMARY KEY, tokens tsvector NOT NULL)")
        execute(f"CREATE INDEX {_GIN} ON {_ENTRIES} USING gin (tokens)")
    _BACKLOG.create(store.connection)


def stored_backlog(store: Store) -> Backlog | None:
    row = store.connection.execute(sa.select(_BACKLOG)).first() if store.has(_BACKLOG.name) else None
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
    if stored := stored_backlog(store):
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
    query = f"SELECT rowid FROM {_ENTRIES} WHERE {_ENTRIES} MATCH ? AND rowid > ? ORDER BY rowid LIMIT 2000"
    expression, pks = _written(tokens, '"', " AND ", " OR "), [0]
    while pks := [pk for (pk,) in driver(store.connection).execute(query, [expression, pks[-1]])]:
        yield from pks
        if len(pks) < 2000:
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
