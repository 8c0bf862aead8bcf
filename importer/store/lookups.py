"""The filtered, sorted and paged lists behind the REST look-ups."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, NamedTuple, TypeVar

import msgspec
import sqlalchemy as sa

from importer.errors import UsageError
from importer.kinds import ASSET, COMMUNITY
from importer.store.rows import Mapping, MissingBatch, Relation, Resource, Sync, name_key
from importer.store.store import Store
from importer.store.tables import VERSIONS, job, mapping, relation, resource

T = TypeVar("T")
MatchMode = Literal["ANYWHERE", "START", "END", "EXACT"]
Order = Literal["name", "display_name", "id", "created", "modified"]
Condition = sa.ColumnElement[bool]

_INDEX = f"{resource.name}_by_display_name"
_INDEXED = 100  # characters of a display name: a whole one may not fit a PostgreSQL index
_ORDERS: dict[Order, list[sa.ColumnElement[Any]]] = {
    "name": [resource.c.name_key, resource.c.scope],
    "display_name": [resource.c.display_name, resource.c.pk],
    "id": [resource.c.uuid],
    "created": [resource.c.created_in, resource.c.pk],
    "modified": [resource.c.job, resource.c.pk],
}


@dataclass(frozen=True)
class Window:
    """The part of a list that is wanted."""

    offset: int = 0
    limit: int = 1000
    count_limit: int = -1
    """How far to count the whole list; -1 is to its end."""
    after: Sequence[str | int] | None = None
    """The `last` of the previous page."""
    descending: bool = False


class Found(NamedTuple, Generic[T]):
    items: list[T]
    total: int
    last: Sequence[str | int] | None
    """The last item's sort key, if more items follow."""


class Fact(NamedTuple):
    resource: Resource
    key: str
    value: str


def resources(
    store: Store,
    kind: int,
    window: Window,
    order: Order = "name",
    *,
    name: str | None = None,
    mode: MatchMode = "ANYWHERE",
    parents: Collection[int] | None = None,
    types: Collection[int] | None = None,
    statuses: Collection[int] | None = None,
    tags: Collection[str] = (),
) -> Found[Resource]:
    """An asset's `name` is its full name or its display name."""
    is_exact = name and mode == "EXACT"
    if kind != ASSET and parents is None and not is_exact:
        parents = subcommunities(store, 0)  # the few containers are found from the top, not among all the assets
    where = [
        *(_among(store, resource.c.pk, _named(store, name, kind)) if name and is_exact else [resource.c.kind == kind]),
        *_among(store, resource.c.parent, parents),
        *_among(store, resource.c.type, types),
        *_among(store, resource.c.status, statuses),
    ]
    if name and not is_exact:
        columns = [resource.c.name, resource.c.display_name] if kind == ASSET else [resource.c.name]
        where.append(sa.or_(*(_matches(store, column, name, mode) for column in columns)))
    if tags:
        where.append(_has_tag(store, tags))
    keys = _ORDERS[order]
    if order == "name" and (kind != ASSET or is_exact):
        keys = [resource.c.name, resource.c.scope]  # the same order, without tempting the planner to walk its index
    found = _page(store, sa.select(resource).where(*where), keys, window)
    return Found([Resource(*row) for row in found.items], found.total, found.last)


def _named(store: Store, name: str, kind: int) -> list[int]:
    """A query of its own, and silent on the kind: with no statistics yet, PostgreSQL would start from all assets."""
    start = sa.func.substr(resource.c.display_name, sa.literal_column("1"), sa.literal_column(str(_INDEXED)))
    found = sa.select(resource.c.pk, resource.c.kind)
    # Given a bare `display_name = ?`, SQLite would put the value into the other terms, and miss the index.
    by_display_name = found.where(
        start == name[:_INDEXED], resource.c.display_name + "" == name, resource.c.display_name != resource.c.name
    )
    by_name = found.where(resource.c.name_key == name_key(name))
    query = by_name.union_all(by_display_name) if kind == ASSET else by_name
    return [pk for pk, its_kind in store.connection.execute(query) if its_kind == kind]


def has_display_name_index(store: Store) -> bool:
    sqlite, postgres = "SELECT name FROM sqlite_master WHERE name = :name", "SELECT to_regclass(:name)"
    return bool(store.connection.scalar(sa.text(sqlite if _is_sqlite(store) else postgres), {"name": _INDEX}))


def add_display_name_index(store: Store) -> None:
    """It is no part of the schema: it slows every import, and only a catalog that is served has use for it."""
    store.connection.exec_driver_sql(
        f"CREATE INDEX IF NOT EXISTS {_INDEX} ON {resource.name} (substr(display_name, 1, {_INDEXED}))"
        " WHERE display_name <> name"
    )


def subcommunities(store: Store, community: int) -> list[int]:
    """A community, or 0 for the top, and all below it."""
    found, level = [], [community]
    while level:
        found += level
        level = children(store, COMMUNITY, level)
    return found


def children(store: Store, kind: int, parents: Collection[int]) -> list[int]:
    query = sa.select(resource.c.pk).where(resource.c.kind == kind, *_among(store, resource.c.parent, parents))
    return list(store.connection.scalars(query))


def facts(
    store: Store,
    window: Window,
    order: Order,
    keys: Collection[str],
    *,
    kinds: Collection[int],
    holders: Collection[int] | None = None,
    values: Collection[str] | None = None,
    once: Collection[str] = (),
) -> Found[Fact]:
    """Each value under these keys of the resources' facts; of the keys in `once`, only the first."""
    if _is_sqlite(store):
        lists = sa.func.json_each(resource.c.facts).table_valued("key", "value")
        items = sa.func.json_each(lists.c.value).table_valued("key", "value")
        position = items.c.key + 1
    else:
        lists = sa.func.json_each(sa.cast(resource.c.facts, sa.JSON)).table_valued("key", "value")
        items = sa.func.json_array_elements_text(lists.c.value).table_valued("value", with_ordinality="n")
        items = items.render_derived()
        position = items.c.n
    key, position = sa.type_coerce(lists.c.key, sa.Text), sa.type_coerce(position, sa.Integer)
    query = (
        sa.select(resource, key, items.c.value)
        .select_from(resource.join(lists, sa.true()).join(items, sa.true()))
        .where(
            resource.c.kind.in_(kinds),
            *_among(store, resource.c.pk, holders),
            key.in_(keys),
            key.not_in(once) | (position == 1),
            sa.true() if values is None else items.c.value.in_(values),
        )
    )
    found = _page(store, query, [*_ORDERS[order], key, position], window)
    return Found([Fact(Resource(*row[:-2]), *row[-2:]) for row in found.items], found.total, found.last)


def relations(
    store: Store, window: Window, *, type: int | None, source: int | None, target: int | None, either: bool
) -> Found[Relation]:
    ends = [column == pk for column, pk in ((relation.c.source, source), (relation.c.target, target)) if pk is not None]
    query = sa.select(relation).where(*([sa.or_(*ends)] if either and ends else ends))
    found = _page(store, query if type is None else query.where(relation.c.type == type), [relation.c.pk], window)
    return Found([Relation(*row) for row in found.items], found.total, found.last)


def mappings(store: Store, window: Window, kind: int | None, **equal: str | None) -> Found[Mapping]:
    """With a `kind`, those whose resource is of it."""
    query = sa.select(mapping).filter_by(**{column: value for column, value in equal.items() if value is not None})
    if kind is not None:
        query = query.join(resource, resource.c.pk == mapping.c.resource).where(resource.c.kind == kind)
    found = _page(store, query, [mapping.c.pk], window)
    return Found([Mapping(*row) for row in found.items], found.total, found.last)


def sync_names(store: Store) -> list[str]:
    names = sa.union(sa.select(VERSIONS[Sync].current.c.name), sa.select(VERSIONS[MissingBatch].current.c.sync))
    return sorted(store.connection.scalars(names))


def authors(store: Store, jobs: Collection[int]) -> dict[int, tuple[str, int]]:
    """Who ran each of these jobs, and when it finished."""
    query = sa.select(job.c.number, job.c.actor, job.c.finished).where(*_among(store, job.c.number, jobs))
    return {number: (actor, finished) for number, actor, finished in store.connection.execute(query)}


def actors(store: Store) -> list[str]:
    return list(store.connection.scalars(sa.select(job.c.actor).distinct()))


def _page(
    store: Store, query: sa.Select[*tuple[Any, ...]], keys: Sequence[sa.ColumnElement[Any]], window: Window
) -> Found[Sequence[Any]]:
    """`keys` give a total order, so that pages neither overlap nor skip."""
    part = query.add_columns(*(key.label(None) for key in keys))
    if window.after is not None:
        if [type(value) for value in window.after] != [key.type.python_type for key in keys]:
            raise UsageError("this cursor is not of this list in this order")
        mine = sa.tuple_(*keys)
        last = sa.tuple_(*(sa.literal(value, key.type) for value, key in zip(window.after, keys, strict=True)))
        part = part.where(mine < last if window.descending else mine > last)
    part = part.order_by(*(key.desc() if window.descending else key for key in keys))
    rows = store.connection.execute(part.offset(window.offset).limit(window.limit + 1)).all()
    has_more = len(rows) > window.limit
    rows = rows[: window.limit]
    total = window.offset + len(rows)
    if window.count_limit and (has_more or (window.offset and not rows)):
        counted: sa.Select[Any] = query.with_only_columns(sa.literal_column("1"), maintain_column_froms=True)
        counted = counted if window.count_limit < 0 else counted.limit(window.count_limit)
        total = store.connection.execute(sa.select(sa.func.count()).select_from(counted.subquery())).scalar_one()
    return Found([row[: -len(keys)] for row in rows], total, rows[-1][-len(keys) :] if has_more else None)


def _among(store: Store, column: sa.ColumnElement[int], pks: Collection[int] | None) -> list[Condition]:
    return [] if pks is None else [store.dialect.among(column, pks)]


def _is_sqlite(store: Store) -> bool:
    return store.connection.dialect.name == "sqlite"


def _matches(store: Store, column: sa.ColumnElement[str], text: str, mode: MatchMode) -> Condition:
    """Whatever the letter case. LIKE would fold only ASCII, on both databases, so the pattern lists each spelling."""

    def spellings(character: str) -> str:
        cases = {case for case in (character, character.lower(), character.upper()) if len(case) == 1}
        if len(cases) > 1 or (_is_sqlite(store) and character in "*?["):
            return f"[{''.join(sorted(cases))}]"
        return character if _is_sqlite(store) else re.escape(character)

    pattern = "".join(map(spellings, text))
    if _is_sqlite(store):
        return column.bool_op("GLOB")("*" * (mode != "START") + pattern + "*" * (mode != "END"))
    return column.bool_op("~")("^" * (mode == "START") + pattern + "$" * (mode == "END"))


def _has_tag(store: Store, tags: Collection[str]) -> Condition:
    if _is_sqlite(store):
        each = sa.func.json_each(resource.c.facts, "$.tags").table_valued("value")
    else:
        listed = sa.cast(resource.c.facts, sa.JSON)["tags"]
        each = sa.func.json_array_elements_text(listed).table_valued("value").render_derived()
    # Only facts that mention a tag are worth parsing.
    mentioned = (resource.c.facts.contains(msgspec.json.encode(tag).decode(), autoescape=True) for tag in tags)
    return sa.or_(*mentioned) & sa.exists().select_from(each).where(each.c.value.in_(tags))
