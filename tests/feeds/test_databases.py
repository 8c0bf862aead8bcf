"""The `sql` and `schema` sources, and `feed init` on a database."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from importer.errors import InputError
from importer.feeds.plugin.discovery import open_source
from importer.remote.secrets import secrets_in_url
from tests.feeds.support import messages, read, target
from tests.support import changes, cli, names, ok, values

SHOP = """
CREATE TABLE customers (id integer PRIMARY KEY, mail varchar(80) NOT NULL DEFAULT 'none');
CREATE TABLE orders (id integer PRIMARY KEY, customer integer REFERENCES customers (id), total numeric(9,2));
CREATE TABLE scraps (id integer);
CREATE VIEW totals AS SELECT total FROM orders;
"""


def test_init_then_run_catalogs_a_database_and_then_only_its_changes(lite, database, tmp_path):
    url, execute, schema = database
    is_postgres = url.startswith("postgresql")
    execute(SHOP)
    if is_postgres:
        execute("COMMENT ON TABLE orders IS 'Sold'; COMMENT ON COLUMN orders.total IS 'In euros'")
        execute("CREATE SCHEMA geo; CREATE TABLE geo.places (at point, by integer REFERENCES customers)")
    feed = tmp_path / "shop.yaml"
    feed.write_text(cli("--db", tmp_path / "unused.db", "feed", "init", url, "--name", "shop").stdout)
    assert not ok(lite.feeds.run(feed)).problems

    def shown(entity):
        return lite.show(external=("shop", entity))

    assert shown(f"table:{schema}:totals")["type"]["name"] == "Database View"
    mail, total = shown(f"column:{schema}:customers:mail"), shown(f"column:{schema}:orders:total")
    assert (values(mail, "Is Nullable"), values(mail, "Is Primary Key")) == (["false"], ["false"])
    assert values(shown(f"column:{schema}:orders:id"), "Is Primary Key") == ["true"]
    assert values(total, "Technical Data Type")[0] in ("numeric(9,2)", "DECIMAL(9, 2)", "DECIMAL(9,2)")
    keys = [command["relations"] for command in lite.export() if command["resourceType"] == "Complex Relation"]
    assert len(keys) == 1 + is_postgres
    assert all(f"{schema}.customers.id" in str(legs) for legs in keys)
    if is_postgres:
        assert values(total, "Description from source system") == ["In euros"]
        assert values(shown("column:geo:places:at"), "Technical Data Type") == ["point"]

    orders = {"externalSystemId": "shop", "externalEntityId": f"table:{schema}:orders"}
    ok(lite.run([{"resourceType": "Asset", "identifier": orders, "attributes": {"Description": ["A steward's note"]}}]))
    execute("DROP TABLE scraps; ALTER TABLE orders ADD COLUMN paid boolean")
    report = ok(lite.feeds.run(feed))
    assert {
        (c.action, c.name.rpartition(f"{schema}.")[2])
        for c in lite.job(report.job).changes
        if c.resource_type == "Asset"
    } == {
        ("removed", "scraps"),
        ("removed", "scraps.id"),
        ("added", "orders.paid"),
    }
    assert changes(report)["Relation"] == {"added": 1, "removed": 2}
    assert values(shown(orders["externalEntityId"]), "Description") == ["A steward's note"]
    assert changes(ok(lite.feeds.run(feed))) == {}


def test_init_runs_on_an_awkward_sqlite_database(lite, tmp_path):
    with closing(sqlite3.connect(tmp_path / "odd.db")) as connection:
        connection.executescript("""
            CREATE TABLE Parent (Id integer PRIMARY KEY, code UNIQUE);
            CREATE TABLE "Parent.code" (a REFERENCES parent (ID), b REFERENCES PARENT, c REFERENCES nowhere (x));
            CREATE TABLE twice (a REFERENCES Parent (Id), FOREIGN KEY (a) REFERENCES Parent (code));
            CREATE VIEW stale AS SELECT * FROM dropped;
        """)
    (tmp_path / "odd.yaml").write_text(lite.feeds.init(str(tmp_path / "odd.db")))
    report = ok(lite.feeds.run(tmp_path / "odd.yaml"))
    assert {"main.Parent.code", 'main."Parent.code"', "main.stale"} <= set(names(lite))
    assert changes(report)["Complex Relation"] == {"added": 4}
    assert '"stale" is listed without columns' in messages(report)


def test_a_query_with_a_cursor(lite, folder, database):
    url, execute, _ = database
    execute(
        "CREATE TABLE t (id integer, name text, seen timestamp NULL, n numeric(2,1));"
        "INSERT INTO t VALUES (1, 'a:b 5%', '2026-01-02 10:00:00', 1.5)"
    )
    source = {"type": "sql", "url": url, "query": "SELECT * FROM t WHERE name LIKE '%' OR name = ':x' -- all\n;"}
    feed = folder.feed(target(set={"attributes.Mean": "{n}"}), source=source, cursor="seen")
    ok(lite.feeds.run(feed))
    execute(
        "INSERT INTO t VALUES (2, 'old', '2026-01-01', 2), (3, 'tie', '2026-01-02 10:00:00', 3),"
        " (4, 'undated', NULL, 4)"
    )
    ok(lite.feeds.run(feed))
    assert names(lite) == ["a:b 5%", "tie", "undated"]


def test_a_cursor_of_numbers_in_a_text_column(lite, folder, database):
    url, execute, _ = database
    execute("CREATE TABLE t (id text, name text); INSERT INTO t VALUES ('9', 'a')")
    feed = folder.feed(source={"type": "sql", "url": url, "query": "SELECT * FROM t"}, cursor="id", overlap=0)
    ok(lite.feeds.run(feed))
    execute("INSERT INTO t VALUES ('10', 'b')")
    ok(lite.feeds.run(feed))
    assert names(lite) == ["a", "b"]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("DELETE FROM t RETURNING id", "cannot read the database"),
        ("SELECT 1; COMMIT; DELETE FROM t", "cannot read the database"),
        ("drop table t", "cannot read the database"),
        ("TRUNCATE TABLE t", "cannot read the database"),
        ("SELECT nothing_here FROM t", "nothing_here"),
        ("SELECT id, id FROM t", 'two columns called "id"'),
    ],
)
def test_a_wrong_query_fails_and_cannot_write(lite, folder, database, query, words):
    url, execute, _ = database
    execute("CREATE TABLE t (id integer, name text); INSERT INTO t VALUES (1, 'a')")
    assert words in messages(lite.feeds.run(folder.feed(source={"type": "sql", "url": url, "query": query})))
    ok(lite.feeds.run(folder.feed(source={"type": "sql", "url": url, "query": "SELECT * FROM t"})))
    assert names(lite) == ["a"]


@pytest.mark.parametrize("kind", ["sqlite", "duckdb"])
@pytest.mark.parametrize("source", [{"type": "schema"}, {"type": "sql", "query": "SELECT 1"}])
def test_a_missing_database_is_not_an_empty_one(lite, folder, kind, source):
    report = lite.feeds.run(folder.feed(source=source | {"url": f"{kind}:///absent.db"}))
    assert [problem.code for problem in report.errors] == ["unreachable"]
    assert not (folder.path / "absent.db").exists()


def test_a_late_row_is_read_where_the_database_filters(lite, folder, postgresql):
    postgresql.execute("CREATE TABLE t AS SELECT 1 id, 'a' name, timestamptz '2026-01-01 10:00:01Z' at")
    source = {"type": "sql", "url": postgresql.url, "query": "SELECT * FROM t"}
    feeds = [folder.feed(source=source, name=name, cursor=name) for name in ("at", "id")]
    for feed in feeds:
        ok(lite.feeds.run(feed))
    postgresql.execute("INSERT INTO t VALUES (0, 'late', '2026-01-01 10:00:00.5Z'), (2, 'endless', 'infinity')")
    for feed in feeds:
        assert changes(ok(lite.feeds.run(feed, dry_run=True)))["Asset"] == {"added": 2}


def test_mysql_bits_and_zero_dates_delete_no_live_row(lite, folder, mysql):
    mysql.execute(
        "SET sql_mode = ''; CREATE TABLE t (id int, name text, gone bit(1), mask bit(9), at datetime);"
        "INSERT INTO t VALUES (1, 'live', 0, 257, 0), (2, 'gone', 1, NULL, NULL)"
    )
    assert read(mysql.url, query="SELECT gone, mask, at FROM t")[0] == {"gone": False, "mask": 257, "at": None}
    source = {"type": "sql", "url": mysql.url, "query": "SELECT * FROM t"}
    ok(lite.feeds.run(folder.feed(target(deleteWhen="gone || at"), source=source)))
    assert names(lite) == ["live"]


def test_a_mysql_url_names_the_database_to_read(mysql, mariadb_server):
    mysql.execute("CREATE TABLE mine (a int) WITH SYSTEM VERSIONING")
    mariadb_server.execute("CREATE TABLE theirs (a int)", other := mariadb_server.create())
    assert read(mysql.url).keys() == {"mine"}
    assert read(mysql.url, schemas=[other]).keys() == {"theirs"}
    assert read(mariadb_server.url(""), exclude=["stale"]).keys() >= {"mine", "theirs"}


@pytest.mark.parametrize("kind", ["sqlite", "mysql", "duck"])
def test_a_broken_view_stays(request, kind):
    url, execute, _ = request.getfixturevalue(kind)
    execute("CREATE TABLE t (a int); CREATE VIEW stale AS SELECT a FROM t; DROP TABLE t")
    assert [(table["name"], table["kind"]) for table in read(url).values()] == [("stale", "view")]


def test_a_mysql_user_who_may_only_select(mysql, mariadb_server):
    mysql.execute(f"""{SHOP} CREATE USER reader@localhost;
        GRANT SELECT ON totals TO reader@localhost; GRANT SELECT ON orders TO reader@localhost;
        GRANT SELECT (mail) ON customers TO reader@localhost""")
    tables = read(mariadb_server.url(mysql.schema, "reader"))
    assert {name: [column["name"] for column in table["columns"]] for name, table in tables.items()} == {
        "customers": ["mail"],
        "orders": ["id", "customer", "total"],
        "totals": ["total"],
    }


def test_postgresql_partitions_and_schema_comments(lite, postgresql, tmp_path):
    postgresql.execute("""
        COMMENT ON SCHEMA public IS 'The shop';
        CREATE TABLE sales (id int PRIMARY KEY) PARTITION BY RANGE (id);
        CREATE TABLE sales_1 PARTITION OF sales FOR VALUES FROM (0) TO (9);
        CREATE TABLE sales_2 PARTITION OF sales DEFAULT;
        CREATE TABLE refunds (sale int REFERENCES sales);
        CREATE TABLE heir () INHERITS (refunds); CREATE TABLE bare ()
    """)
    tables = read(postgresql.url)
    assert [key["table"] for key in tables["refunds"]["foreignKeys"]] == ["sales"]
    assert tables["sales_1"]["partitionOf"] == "sales"
    (tmp_path / "f.yaml").write_text(lite.feeds.init(postgresql.url, name="f"))
    assert not ok(lite.feeds.run(tmp_path / "f.yaml")).problems
    assert [name[7:] for name in names(lite) if name.count(".") == 1] == ["bare", "heir", "refunds", "sales"]
    assert values(lite.show(external=("f", "schema:public")), "Description from source system") == ["The shop"]


@pytest.mark.parametrize("kind", ["postgresql", "duck"])
def test_infinity_is_null(request, kind):
    url, execute, _ = request.getfixturevalue(kind)
    execute("SELECT 1")
    query = "SELECT 'infinity'::date a, '-infinity'::timestamp b, 'infinity'::timestamptz c, '9999-12-31'::date d"
    assert read(url, query=query) == [{"a": None, "b": None, "c": None, "d": "9999-12-31"}]


def test_postgresql_times_that_python_lacks(postgresql):
    query = "SELECT '0044-03-15 BC'::date a, '24:00'::time b, array['infinity', '2026-01-31']::date[] c"
    assert read(postgresql.url, query=query) == [{"a": "0044-03-15 BC", "b": "24:00:00", "c": [None, "2026-01-31"]}]


def test_duckdb_comments_and_files(lite, folder, duck, tmp_path):
    duck.execute(
        "CREATE SCHEMA s; CREATE TABLE s.t (a int[]); COMMENT ON TABLE s.t IS 'T'; COMMENT ON COLUMN s.t.a IS 'A'"
    )
    [column] = (table := read(duck.url)["t"])["columns"]
    assert (table["fullName"], table["comment"], column["type"], column["comment"]) == ("s.t", "T", "INTEGER[]", "A")
    assert duck.url in lite.feeds.init(str(tmp_path / "shop.duckdb"))
    assert read("duckdb:///:memory:", query="FROM range(5000) r(n)")[-1] == {"n": 4999}
    source = {"type": "sql", "url": "duckdb:///shop.duckdb", "query": f"COPY s.t TO '{tmp_path}/copy.csv'"}
    assert "no query that only reads" in messages(lite.feeds.run(folder.feed(source=source)))
    assert not (tmp_path / "copy.csv").exists()


@pytest.mark.parametrize("kind", ["postgresql", "mysql"])
def test_a_wrong_password(lite, folder, request, monkeypatch, kind):
    url, execute, schema = request.getfixturevalue(kind)
    if kind == "mysql":
        execute(f"CREATE USER guarded@localhost IDENTIFIED BY 'right'; GRANT SELECT ON {schema}.* TO guarded@localhost")
    else:
        rules = Path(execute("SHOW hba_file").fetchone()[0])
        rules.write_text(f"local all guarded scram-sha-256\n{rules.read_text()}")
        execute("SELECT pg_reload_conf(); CREATE USER guarded PASSWORD 'right'; SELECT pg_sleep(0.2)")
    source = {"type": "sql", "url": re.sub(r"//\w+@", "//guarded@", url), "query": "SELECT 1 id, 'a' AS name"}
    feed = folder.feed(source=source | {"password": {"env": "PASSWORD"}})
    monkeypatch.setenv("PASSWORD", "hunter2")
    [problem] = lite.feeds.run(feed).errors
    assert (problem.code, "password" in problem.message, "hunter2" in problem.message) == ("unreachable", True, False)
    monkeypatch.setenv("PASSWORD", "right")
    ok(lite.feeds.run(feed))


@pytest.mark.parametrize("kind", ["postgresql", "mysql"])
def test_a_connection_that_drops_during_the_read(request, kind):
    url, execute, schema = request.getfixturevalue(kind)
    rows = "seq_1_to_1000000" if kind == "mysql" else "generate_series(1, 1000000) seq"
    records = open_source({"type": "sql", "url": url, "query": f"SELECT seq FROM {rows}"}, Path()).read()
    next(records)
    if kind == "mysql":
        others = f"information_schema.processlist WHERE db = '{schema}' AND id != connection_id()"
        execute(f"SELECT max(id) INTO @id FROM {others}; KILL @id")
    else:
        others = "pg_stat_activity WHERE datname = current_database() AND pid != pg_backend_pid()"
        execute(f"SELECT pg_terminate_backend(pid) FROM {others}")
    with pytest.raises(InputError) as caught:
        list(records)
    assert caught.value.problems[0].code == "unreachable"


def test_a_wrong_parameter_in_the_url(lite, folder):
    report = lite.feeds.run(folder.feed(source={"type": "schema", "url": "sqlite:///a.db?timeout=soon"}))
    assert [problem.code for problem in report.errors] == ["bad-value"]


def test_init_keeps_a_password_out_of_the_feed(lite, postgres_server, tmp_path, monkeypatch):
    text = lite.feeds.init(postgres_server.url("postgres").replace("importer@", "importer:hun/ter2@"))
    assert "ter2" not in text
    (tmp_path / "f.yaml").write_text(text)
    monkeypatch.setenv("PGPASSWORD", "hunter2")
    assert lite.feeds.preview(tmp_path / "f.yaml")["problems"] == []


@pytest.mark.parametrize(
    ("url", "secrets"),
    [
        ("postgresql://me:a/b@host/db", ["a/b"]),
        ("postgresql://me@server:a@b@host/db", ["a@b"]),
        ("postgresql://me@host:5432/db?sslpassword=a", ["a"]),
        ("mssql+pyodbc:///?odbc_connect=UID%3Dme%3BPWD%3Da%3B", ["a"]),
        ("https://me:12@host/tables", ["12"]),
        ("https://host:8443/users/me@host", []),
        ("sqlite:///C:/me@work/shop.db", []),
    ],
)
def test_the_secrets_in_a_url(url, secrets):
    assert secrets_in_url(url) == secrets
