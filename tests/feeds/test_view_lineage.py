"""The lineage of a `schema` feed's views."""

from pathlib import Path

import pytest
import sqlalchemy as sa

from importer.feeds.plugin.discovery import open_source
from importer.feeds.sources.databases import source as sources
from importer.feeds.sources.databases.alchemy import AlchemyDatabase
from importer.feeds.sources.databases.base import View
from importer.feeds.sources.databases.sqlite import SQLiteDatabase
from importer.feeds.sources.sql_lineage import tracer
from tests.feeds.support import messages, read
from tests.support import changes, ok

SHOP = """
CREATE TABLE customers (id integer, Name text);
CREATE TABLE orders (id integer, customer integer, total integer);
CREATE TABLE bans (customer integer);
CREATE VIEW sales AS
    WITH big AS (SELECT * FROM orders WHERE total > 9)
    SELECT upper(NAME) AS buyer, b.total + b.id AS amount, 1 AS one FROM big b JOIN customers c ON c.id = b.customer
    WHERE c.id NOT IN (SELECT customer FROM bans);
CREATE VIEW top (amount, buyer) AS SELECT buyer, amount FROM sales;
"""
USES = "Asset:uses:used in:Asset:TARGET"
TARGETS = "Data Element:targets:sources:Data Element:TARGET"


def traced(url, **settings):
    """What each view uses, the sources of each column, and the warnings."""
    source = open_source({"type": "schema", "url": url, "lineage": True, **settings}, Path())
    tables, columns = {}, {}
    for record in (record.data for record in source.read()):
        tables[record["name"]] = " ".join(one["name"] for one in record["uses"])
        for column in record["columns"]:
            names = (f"{one['table']}.{one['name']}".lower() for one in column["sources"])
            columns[f"{record['name']}.{column['name']}"] = " ".join(names)
    found = ({name: used for name, used in one.items() if used} for one in (tables, columns))
    return *found, [warning.message for warning in source.warnings]


def identifier(entity):
    return {"externalSystemId": "shop", "externalEntityId": entity}


def related(catalog, entity, relation):
    return sorted(one["name"] for one in catalog.show(external=("shop", entity))["relations"].get(relation, ()))


@pytest.fixture
def no_sqlglot(monkeypatch):
    return lambda: monkeypatch.setattr(tracer, "find_spec", lambda name: None)


def test_views_have_their_tables_and_their_columns_sources(database):
    database.execute(SHOP)
    assert traced(database.url) == (
        {"sales": "bans customers orders", "top": "sales"},
        {
            "sales.buyer": "customers.name",
            "sales.amount": "orders.id orders.total",
            "top.amount": "sales.buyer",
            "top.buyer": "sales.amount",
        },
        [],
    )
    tables, columns, warnings = traced(database.url, exclude=["orders", "top"])
    assert (tables, columns, warnings) == ({"sales": "bans customers"}, {"sales.buyer": "customers.name"}, [])
    assert "uses" not in read(database.url)["sales"]


def test_the_database_gives_table_lineage_without_sqlglot(database, no_sqlglot):
    url, execute, schema = database
    name = "`a AS b`" if url.startswith("mysql") else '"a AS b"'
    execute(f"""{SHOP} CREATE VIEW {name} AS WITH bans AS (SELECT id FROM customers), top AS (SELECT * FROM bans)
        SELECT 'it''s from `{schema}`.`sales`' AS note FROM top JOIN orders USING (id)""")
    no_sqlglot()
    tables, columns, [warning] = traced(url)
    assert tables == {"sales": "bans customers orders", "top": "sales", "a AS b": "customers orders"}
    assert columns == {} and "catalog-importer[lineage]" in warning


def test_a_view_that_cannot_be_parsed_keeps_its_tables(sqlite):
    sqlite.execute("CREATE TABLE t (a); CREATE VIEW odd AS SELECT CAST(a AS very wide number) AS b FROM t")
    tables, columns, [warning] = traced(sqlite.url)
    assert (tables, columns) == ({"odd": "t"}, {})
    assert warning.startswith('"main.odd" has no column lineage: its SQL cannot be parsed')


def test_postgresql_schemas_materialized_views_and_partitions(postgresql):
    postgresql.execute(f"""
        CREATE SCHEMA other; CREATE TABLE other.t (a int, "A" int); CREATE TABLE t (b int) PARTITION BY LIST (b);
        CREATE TABLE part PARTITION OF t DEFAULT; CREATE TABLE log (b int);
        CREATE MATERIALIZED VIEW m AS SELECT "A" AS x, mine.b, part.b AS c FROM other.t, t mine, part;
        CREATE VIEW v AS SELECT {"1 + " * 60} b AS b FROM t;
        CREATE RULE noted AS ON INSERT TO v DO INSTEAD INSERT INTO log VALUES (NEW.b);
        ALTER VIEW v RENAME b TO renamed
    """)
    columns = read(postgresql.url, lineage=True)["m"]["columns"]
    assert columns[0]["sources"] == [{"schema": "other", "table": "t", "name": "A"}]
    assert traced(postgresql.url, schemas=["public"], partitions=False) == (
        {"m": "t", "v": "t"},
        {"m.b": "t.b", "v.renamed": "t.b"},
        [],
    )


def test_a_duckdb_view_looks_in_its_own_schema_first(duck):
    duck.execute("""
        CREATE SCHEMA s; CREATE TABLE t (a int); CREATE TABLE s.t (a int); CREATE TABLE u (b int);
        CREATE VIEW s.v AS SELECT a, b FROM shop.t, u
    """)
    assert read(duck.url, lineage=True)["v"]["uses"] == [{"schema": "main", "name": "u"}, {"schema": "s", "name": "t"}]
    assert traced(duck.url, exclude=["s.t"]) == ({"v": "u"}, {"v.b": "u.b"}, [])


def test_the_stale_columns_of_a_duckdb_view_get_no_other_columns_lineage(duck):
    duck.execute(
        "CREATE TABLE t (a int, b int); CREATE VIEW v AS FROM t; ALTER TABLE t DROP a; ALTER TABLE t ADD c int"
    )
    columns = traced(duck.url)[1]
    assert columns.pop("v.b") == "t.b" and columns in ({}, {"v.c": "t.c"})


def test_a_mysql_user_who_may_not_see_a_views_sql(mysql, mariadb_server):
    mysql.execute(f"{SHOP} CREATE USER looker@localhost; GRANT SELECT ON top TO looker@localhost")
    warning = f'"{mysql.schema}.top" has no column lineage: this user may not read its SQL'
    assert traced(mariadb_server.url(mysql.schema, "looker")) == ({}, {}, [warning])


def test_any_dialect_of_sqlalchemy_gives_lineage(sqlite, monkeypatch):
    sqlite.execute(SHOP)
    expected = traced(sqlite.url)
    monkeypatch.setattr(sources, "_database", lambda url, folder: AlchemyDatabase(sa.make_url(url)))
    assert traced(sqlite.url) == expected


@pytest.fixture
def feed(lite, sqlite, tmp_path):
    sqlite.execute(SHOP)
    (path := tmp_path / "shop.yaml").write_text(lite.feeds.init(sqlite.url, name="shop"))
    assert not ok(lite.feeds.run(path)).problems
    return path


def test_a_changed_view_withdraws_its_own_lineage_and_not_a_stewards(lite, sqlite, feed):
    top, buyer = "table:main:top", "column:main:top:buyer"
    total, name = "column:main:orders:total", "column:main:customers:Name"
    assert related(lite, top, USES) == ["main.sales"]
    assert related(lite, total, TARGETS) == ["main.sales.amount"]
    assert related(lite, "column:main:sales:amount", TARGETS) == ["main.top.buyer"]
    by_hand = [
        {"resourceType": "Asset", "identifier": identifier(one), "relations": {relation: [identifier(other)]}}
        for one, relation, other in [(top, USES, "table:main:bans"), (total, TARGETS, buyer)]
    ]
    ok(lite.run(by_hand, relations="add"))

    sqlite.execute("DROP VIEW top; CREATE VIEW top AS SELECT 1 AS amount, name AS buyer FROM customers")
    assert changes(ok(lite.feeds.run(feed)))["Relation"] == {"added": 2, "removed": 3}
    assert related(lite, top, USES) == ["main.bans", "main.customers"]
    assert related(lite, total, TARGETS) == ["main.sales.amount", "main.top.buyer"]
    assert related(lite, name, TARGETS) == ["main.sales.buyer", "main.top.buyer"]
    assert related(lite, "column:main:sales:amount", TARGETS) == []
    assert changes(ok(lite.feeds.run(feed))) == {}


def test_a_view_whose_sql_is_now_hidden_keeps_its_lineage_until_a_reset(lite, feed, monkeypatch):
    monkeypatch.setattr(SQLiteDatabase, "views", lambda self, schema, names: [View(name, None) for name in names])
    assert 'may no longer read the SQL of "main.sales"' in messages(lite.feeds.run(feed))
    assert related(lite, "column:main:orders:total", TARGETS) == ["main.sales.amount"]
    ok(lite.feeds.reset("shop"))
    ok(lite.feeds.run(feed))
    assert related(lite, "column:main:orders:total", TARGETS) == []


def test_a_view_that_changes_to_untraceable_sql_keeps_only_its_tables(lite, sqlite, feed):
    sqlite.execute("DROP VIEW top; CREATE VIEW top AS SELECT CAST(1 AS very wide number) AS buyer FROM sales")
    assert '"main.top" has no column lineage' in messages(ok(lite.feeds.run(feed)))
    assert related(lite, "table:main:top", USES) == ["main.sales"]
    assert related(lite, "column:main:sales:amount", TARGETS) == []


def test_a_run_without_sqlglot_does_not_withdraw_column_lineage(lite, feed, no_sqlglot):
    no_sqlglot()
    report = lite.feeds.run(feed)
    assert "would withdraw the column lineage of the last one; install the lineage extra" in messages(report)
    assert related(lite, "column:main:orders:total", TARGETS) == ["main.sales.amount"]
