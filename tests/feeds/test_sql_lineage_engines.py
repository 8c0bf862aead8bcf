"""Random queries, traced and also run. Each cell holds its own column's name, so a result shows where it came from."""

import random
import sqlite3
from contextlib import closing, contextmanager

import duckdb
import psycopg
import pytest

from tests.feeds.test_sql_lineage import trace

TABLES = {"t": ["k", "a", "b"], "u": ["c", "k", "d"], "w": ["a", "e", "k"]}
QUERIES = 50


class Writer:
    """It asks the engine for each subquery's columns, and leaves it to reject what is not valid."""

    def __init__(self, dialect, run, seed):
        self.dialect, self.run, self.random = dialect, run, random.Random(seed)

    def chance(self, share):
        return self.random.random() < share

    def query(self, tables, depth, prefix=""):
        """`prefix` makes it runnable by itself."""
        if depth and self.chance(0.3):
            name, body = self.random.choice("tuxy"), self.query(tables, depth - 1, prefix)
            head = f"with {name} as ({body}) "
            inner = f"{prefix}{head}select * from ("
            rest = self.query(tables | {name: self.columns(prefix, body)}, depth - 1, inner)
            return f"{head}select * from ({rest}) z"
        first = self.select(tables, depth, prefix)
        if self.dialect == "duckdb" and self.chance(0.1):
            return f"{first} union all by name {self.select(tables, 0, prefix)}"
        if self.chance(0.2):
            count = len(self.run(self.whole(prefix, first))[0])
            return f"{first} union all select {', '.join(self.random.choices(tables['w'], k=count))} from w"
        return first

    def whole(self, prefix, query):
        return prefix + query + ") z" * (prefix.count("(") - prefix.count(")"))

    def columns(self, prefix, query):
        return [name for name in self.run(self.whole(prefix, query))[0] if name.isalpha()]

    def select(self, tables, depth, prefix):
        clause, visible = "", {}
        for alias in "pqr"[: self.random.choice([1, 1, 2, 2, 3])]:
            if depth and self.chance(0.4):
                body = self.query(tables, depth - 1, prefix)
                item, columns = f"({body}) {alias}", self.columns(prefix, body)
            else:
                name = self.random.choice(list(tables))
                item, columns = f"{name} {alias}", tables[name]
            if self.dialect != "sqlite" and self.chance(0.1):
                item, columns = f"{item}(e)", ["e", *columns[1:]]
            shared = sorted({name for one in visible.values() for name in one} & {*columns}, reverse=self.chance(0.5))
            joins = [f" cross join {item}", f", {item}"]
            joins += [f" full join {item} using ({', '.join(shared)})", f" natural full join {item}"] * 2 * bool(shared)
            clause += self.random.choice(joins) if clause else item
            visible[alias] = columns
        items = [self.projection(tables, visible) for _ in range(self.random.randint(1, 3))]
        return f"select {', '.join(items)} from {clause}"

    def projection(self, tables, visible):
        alias, name = self.random.choice(list(visible)), self.random.choice("abcmn")
        options = ["*", f"{alias}.*", self.column(visible), self.column(visible)]
        options += [f"{self.value(visible)} as {name}"] * 2
        other = self.random.choice(list(tables))
        inner = f"select {self.value(visible | {'s': tables[other]})} as v from {other} s"
        concatenate = "group_concat" if self.dialect == "sqlite" else "string_agg"
        options.append(f"(select {concatenate}(v, '') from ({inner}) g) as {name}")
        if self.dialect == "duckdb":
            one = self.random.choice(visible[alias] or "k")
            options += [f"* exclude ({one})", f"* replace ({self.value(visible)} as {one})", f"* rename ({one} as m)"]
            options += [f"{name} as n"]
        return self.random.choice(options)

    def column(self, visible):
        alias = self.random.choice(list(visible))
        name = self.random.choice(visible[alias] or "k")
        return (f"{alias}." if self.chance(0.5) else "") + (name.upper() if self.chance(0.2) else name)

    def value(self, visible):
        return " || ".join(f"coalesce({self.column(visible)}, '')" for _ in range(2))


@contextmanager
def engine(dialect, request):
    if dialect == "postgres":
        url = request.getfixturevalue("postgresql").url
        connection = psycopg.connect(url, autocommit=True, options="-c jit=off")
    else:
        connection = duckdb.connect(config={"threads": 1}) if dialect == "duckdb" else sqlite3.connect(":memory:")

    def run(sql):
        cursor = connection.execute(sql)
        return [column[0] for column in cursor.description], cursor.fetchall()

    with closing(connection):
        for table, columns in TABLES.items():
            cells = ", ".join(f"cast('{table}.{name} ' as text) as {name}" for name in columns)
            connection.execute(f"create table {table} as select {cells}")
        yield run


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "postgres"])
def test_lineage_is_what_the_engine_does(dialect, request):
    compared = 0
    with engine(dialect, request) as run:
        for seed in range(QUERIES):
            try:
                sql = Writer(dialect, run, seed).query(TABLES, 2)
                names, rows = run(sql)
            except (sqlite3.Error, duckdb.Error, psycopg.Error):
                continue
            labels = [f"c{n}" for n in range(len(names))]
            actual = {one: {cell for row in rows for cell in (row[n] or "").split()} for n, one in enumerate(labels)}
            for tables in (TABLES, TABLES | {"u": None}, TABLES | {"t": None, "w": None}):
                written, _, warnings = trace(dialect, sql, labels, tables, by_position=True)
                found = {
                    one.partition("=")[0]: set(one.partition("=")[2].lower().split("+")) for one in written.split()
                }
                compared += len(found)
                # Only with a warning may a column lack its lineage, and even then none may be wrong.
                assert found == {label: actual[label] for label in (found if warnings else labels)}, (seed, sql)
    assert compared > 2 * QUERIES
