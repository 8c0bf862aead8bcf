"""Matching and sorting text in SQL, alike on both databases."""

import re
from collections.abc import Collection

import msgspec
import sqlalchemy as sa

from importer.filters import MatchMode, Ownership
from importer.kinds import ASSET
from importer.paging import ACCENTS, alphabetical
from importer.store.dialect import driver
from importer.store.rows import name_key
from importer.store.store import Store
from importer.store.tables import resource

_INDEX = f"{resource.name}_by_display_name"
_INDEXED = 100  # characters of a display name: a whole one may not fit a PostgreSQL index
_BLANK = r"(\s|\\[nrt]|&nbsp;|</?(p|br|div|span) ?/?>)*"  # as it stands in JSON; an editor leaves such markup
_KNOWS_UNICODE = (
    "SELECT getdatabaseencoding() = 'UTF8' AND to_regprocedure('pg_catalog.normalize(text, text)') IS NOT NULL"
    " AND EXISTS (SELECT FROM pg_collation WHERE collname = 'und-x-icu')"
)


def alphabetical_keys(store: Store, *columns: sa.ColumnElement[str]) -> list[sa.ColumnElement[str]]:
    return [key for column in columns for key in (_alphabetical(store, column), column)]


def _alphabetical(store: Store, column: sa.ColumnElement[str]) -> sa.ColumnElement[str]:
    """`alphabetical` in SQL. Both databases fold ASCII by themselves, which is quick, and need help with the rest."""
    folded = sa.func.lower(column, type_=sa.Text)
    if store.is_sqlite:
        driver(store.connection).create_function("alphabetical", 1, alphabetical, deterministic=True)
        size, key = sa.func.length(sa.cast(column, sa.LargeBinary)), sa.func.alphabetical(column, type_=sa.Text)
        return sa.case((size == sa.func.length(column), folded), else_=key)
    if not store.connection.scalar(sa.text(_KNOWS_UNICODE)):
        return folded
    plain = sa.func.regexp_replace(sa.func.normalize(column, sa.literal_column("NFKD")), ACCENTS, "", "g")
    lowered = sa.func.lower(plain.collate("und-x-icu"), type_=sa.Text).collate("C")
    return sa.case((sa.func.octet_length(column) == sa.func.length(column), folded), else_=lowered)


def named(store: Store, name: str, kind: int | None) -> list[int]:
    """The resources with exactly this name or, for assets, display name."""
    # The kind is checked afterwards: with no statistics yet, PostgreSQL would start from all assets.
    start = sa.func.substr(resource.c.display_name, sa.literal_column("1"), sa.literal_column(str(_INDEXED)))
    found = sa.select(resource.c.pk, resource.c.kind)
    # Given a bare `display_name = ?`, SQLite would put the value into the other terms, and miss the index.
    by_display_name = found.where(
        start == name[:_INDEXED], resource.c.display_name + "" == name, resource.c.display_name != resource.c.name
    )
    by_name = found.where(resource.c.name_key == name_key(name))
    query = by_name.union_all(by_display_name) if kind == ASSET else by_name
    return [pk for pk, its_kind in store.connection.execute(query) if kind in (None, its_kind)]


def has_display_name_index(store: Store) -> bool:
    sqlite, postgres = "SELECT name FROM sqlite_master WHERE name = :name", "SELECT to_regclass(:name)"
    return bool(store.connection.scalar(sa.text(sqlite if store.is_sqlite else postgres), {"name": _INDEX}))


def add_display_name_index(store: Store) -> None:
    """It is no part of the schema: it slows every import, and only a catalog that is served has use for it."""
    store.connection.exec_driver_sql(
        f"CREATE INDEX IF NOT EXISTS {_INDEX} ON {resource.name} (substr(display_name, 1, {_INDEXED}))"
        " WHERE display_name <> name"
    )


def matches(store: Store, column: sa.ColumnElement[str], text: str, mode: MatchMode) -> sa.ColumnElement[bool]:
    """Whatever the letter case. LIKE would fold only ASCII, on both databases, so the pattern lists each spelling."""

    def spellings(character: str) -> str:
        cases = {case for case in (character, character.lower(), character.upper()) if len(case) == 1}
        if len(cases) > 1 or (store.is_sqlite and character in "*?["):
            return f"[{''.join(sorted(cases))}]"
        return character if store.is_sqlite else re.escape(character)

    pattern = "".join(map(spellings, text))
    if store.is_sqlite:
        return column.bool_op("GLOB")("*" * (mode != "START") + pattern + "*" * (mode != "END"))
    return column.bool_op("~")("^" * (mode == "START") + pattern + "$" * (mode == "END"))


def tags_of_resource(store: Store, table: sa.Table = resource) -> sa.TableValuedAlias:
    return _values_under(store, "tags", table)


def _values_under(store: Store, key: str, table: sa.Table = resource) -> sa.TableValuedAlias:
    """A table with a `value` for each."""
    if store.is_sqlite:
        return sa.func.json_each(table.c.facts, f"$.{key}").table_valued("value")
    listed = sa.cast(table.c.facts, sa.JSON)[key]
    return sa.func.json_array_elements_text(listed).table_valued("value").render_derived()


def has_tag(store: Store, tags: Collection[str]) -> sa.ColumnElement[bool]:
    each = tags_of_resource(store)
    # Only facts that mention a tag are worth parsing.
    mentioned = (resource.c.facts.contains(msgspec.json.encode(tag).decode(), autoescape=True) for tag in tags)
    return sa.or_(*mentioned) & sa.exists().select_from(each).where(each.c.value.in_(tags))


def lacks(key: str) -> sa.ColumnElement[bool]:
    """A quote within a value is escaped, so here and below no value can pass for a key."""
    return ~resource.c.facts.contains(f'"{key}":[') | resource.c.facts.regexp_match(rf'"{key}":\["{_BLANK}"\]')


def is_owned(store: Store, ownership: Ownership) -> sa.ColumnElement[bool]:
    users, key, names, domains = ownership
    facts, ways = resource.c.facts, [store.dialect.among(resource.c.parent, domains)]
    if users is None or users:
        holder = "[0-9]+" if users is None else "|".join(map(str, users))
        ways.append(facts.contains('"O') & facts.regexp_match(rf'"O[0-9]+":\[[0-9",]*"({holder})"'))
    if key and names is None:
        ways.append(~lacks(key))
    elif key and names:
        each = _values_under(store, key)
        is_named = _alphabetical(store, each.c.value).in_(list(map(alphabetical, names)))
        ways.append(facts.contains(f'"{key}":[') & sa.exists().select_from(each).where(is_named))
    return sa.or_(*ways)
