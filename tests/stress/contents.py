"""What a catalog holds, and whether it is sound, read with the bare drivers and not through the code under test."""

import json
import re
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

from importer.kinds import COMPLEX_RELATION
from importer.model import facts
from importer.ownership.state import State
from importer.store.rows import Sync
from importer.store.tables import PREFIX

# What differs between two runs of one job on equal catalogs.
VOLATILE = ("uuid", "started", "finished", "last_sync_date")


@contextmanager
def snapshot(url):
    if "://" in url:
        import psycopg

        connection, begin = psycopg.connect(url, autocommit=True), "BEGIN ISOLATION LEVEL REPEATABLE READ"
    else:
        connection, begin = sqlite3.connect(f"{Path(url).as_uri()}?mode=rw", uri=True), "BEGIN"
    with closing(connection):
        connection.execute(begin)
        yield connection


def contents(url):
    """Every row of every table: resources, history, sync state and counters."""
    listing = "SELECT name FROM sqlite_master WHERE type = 'table'"
    if "://" in url:
        listing = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
    tables = {}
    with snapshot(url) as connection:
        for (name,) in connection.execute(listing).fetchall():
            if name.startswith(f"{PREFIX}search"):  # derived, and a server brings it up to date at any time
                continue
            cursor = connection.execute(f"SELECT * FROM {name}")
            columns = [column[0] for column in cursor.description]
            rows = [dict(zip(columns, row, strict=True)) for row in cursor.fetchall()]
            tables[name.removeprefix(PREFIX)] = sorted(rows, key=_key)
    return tables


def _key(row):
    return (row["pk"], row.get("until", 0)) if "pk" in row else tuple(row.values())


def comparable(tables, before):
    """Without the ids and times that are new since `before`."""
    old = {row.get(column) for rows in before.values() for row in rows for column in VOLATILE}

    def masked(row):
        row = row | {column: "new" for column in VOLATILE if column in row and row[column] not in old}
        return row | {"report": re.sub(r'"job": "[^"]*"', "", row["report"])} if "report" in row else row

    return {name: list(map(masked, rows)) for name, rows in tables.items()}


def differing(one, other):
    """The names of the tables that differ: short enough for a failure's message."""
    return sorted(name for name in one | other if one.get(name) != other.get(name))


def assert_sound(url):
    """The database's own check of its pages and indexes, then ours of the references."""
    with snapshot(url) as connection:
        if "://" in url:
            connection.execute("CREATE EXTENSION amcheck")  # rolled back with the snapshot
            ours = f"FROM pg_class WHERE relname LIKE '{PREFIX}%' AND relkind"
            assert connection.execute(f"SELECT bt_index_check(oid, true) {ours} = 'i'").fetchall()
            assert not connection.execute(f"SELECT verify_heapam(oid) {ours} = 'r'").fetchall()
        else:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert broken_references(contents(url)) == []


def broken_references(tables):
    pks = {name: {row["pk"] for row in rows if "pk" in row} for name, rows in tables.items()}
    resources, entries = pks["resource"], pks["model_entry"]
    jobs = {row["number"] for row in tables["job"]} | {0}
    stated = {row["pk"]: facts.decode(row["facts"]) for row in tables["resource"]}
    legs = {(asset, pk) for pk, own in stated.items() for assets in facts.legs_in(own).values() for asset in assets}

    def values(table, *columns):
        return {row[column] for row in tables[table] for column in columns if column in row} - {0, None}

    rules = {
        "a container exists": values("resource", "parent") <= resources,
        "a type and a status exist": values("resource", "type", "status") | values("relation", "type") <= entries,
        "a fact's type exists": all(facts.entries_in(own) <= entries for own in stated.values()),
        "no name is left waiting": all(
            row["name_key"] for row in tables["resource"] if row["kind"] != COMPLEX_RELATION
        ),
        "a relation's ends exist": values("relation", "source", "target") <= resources,
        "legs are indexed": {(row["asset"], row["holder"]) for row in tables["leg"]} == legs,
        "a leg's asset exists": values("leg", "asset") <= resources,
        "a mapping's target exists": values("mapping", "resource") <= resources,
        "a version's job is recorded": all(
            values(name, "until", "job") <= jobs for name in tables if name != "spoiler"
        ),
        "a job's report is its own": {row["number"]: json.loads(row["report"])["job"] for row in tables["report"]}
        == {row["number"]: row["uuid"] for row in tables["job"]},
        "no key is beyond the counter": max(resources | pks["relation"] | pks["mapping"] | entries)
        < tables["counter"][0]["next_pk"],
        "a sync holds only what has existed": all(
            set(State.of(Sync(**row)).resources) <= resources | pks["resource_past"] for row in tables["sync"]
        ),
    }
    return [rule for rule, holds in rules.items() if not holds]
