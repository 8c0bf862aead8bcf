"""The `sql` and `schema` sources, and `feed init` on a database."""

import sqlite3
from contextlib import closing

import pytest

from importer.feeds.secrets import secrets_in_url
from tests.feeds.support import messages, target
from tests.support import changes, cli, names, ok, values

SHOP = """
CREATE TABLE customers (id integer PRIMARY KEY, mail varchar(80) NOT NULL DEFAULT 'none');
CREATE TABLE orders (id integer PRIMARY KEY, customer integer REFERENCES customers (id), total numeric(9,2));
CREATE TABLE scraps (id integer);
CREATE VIEW totals AS SELECT total FROM orders;
"""


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    """A source's URL, and a function that runs SQL in it."""
    if request.param == "sqlite":
        with closing(sqlite3.connect(tmp_path / "shop #1.db")) as connection:
            yield f"sqlite:///{tmp_path / 'shop #1.db'}", connection.executescript
        return
    import psycopg

    server = request.getfixturevalue("postgres_server")
    name = server.create()
    with psycopg.connect(server.url(name), autocommit=True) as connection:
        yield server.url(name), connection.execute
    server.drop(name)


def test_init_then_run_catalogs_a_database_and_then_only_its_changes(lite, database, tmp_path):
    url, execute = database
    is_postgres = url.startswith("postgresql")
    schema = "public" if is_postgres else "main"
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
    assert values(total, "Technical Data Type") == ["numeric(9,2)"]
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
    url, execute = database
    execute(
        "CREATE TABLE t (id integer, name text, at timestamp, n numeric);"
        "INSERT INTO t VALUES (1, 'a:b 5%', '2026-01-02 10:00:00', 1.5)"
    )
    source = {"type": "sql", "url": url, "query": "SELECT * FROM t WHERE name LIKE '%' OR name = ':x' -- all\n;"}
    feed = folder.feed(target(set={"attributes.Mean": "{n}"}), source=source, cursor="at")
    ok(lite.feeds.run(feed))
    execute(
        "INSERT INTO t VALUES (2, 'old', '2026-01-01', 2), (3, 'tie', '2026-01-02 10:00:00', 3),"
        " (4, 'undated', NULL, 4)"
    )
    ok(lite.feeds.run(feed))
    assert names(lite) == ["a:b 5%", "tie", "undated"]


def test_a_cursor_of_numbers_in_a_text_column(lite, folder, database):
    url, execute = database
    execute("CREATE TABLE t (id text, name text); INSERT INTO t VALUES ('9', 'a')")
    feed = folder.feed(source={"type": "sql", "url": url, "query": "SELECT * FROM t"}, cursor="id")
    ok(lite.feeds.run(feed))
    execute("INSERT INTO t VALUES ('10', 'b')")
    ok(lite.feeds.run(feed))
    assert names(lite) == ["a", "b"]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("DELETE FROM t RETURNING id", "cannot read the database"),
        ("SELECT 1; COMMIT; DELETE FROM t", "cannot read the database"),
        ("SELECT nothing_here FROM t", "nothing_here"),
        ("SELECT id, id FROM t", 'two columns called "id"'),
    ],
)
def test_a_wrong_query_fails_and_cannot_write(lite, folder, database, query, words):
    url, execute = database
    execute("CREATE TABLE t (id integer, name text); INSERT INTO t VALUES (1, 'a')")
    assert words in messages(lite.feeds.run(folder.feed(source={"type": "sql", "url": url, "query": query})))
    ok(lite.feeds.run(folder.feed(source={"type": "sql", "url": url, "query": "SELECT * FROM t"})))
    assert names(lite) == ["a"]


def test_a_missing_database_is_not_an_empty_one(lite, folder):
    report = lite.feeds.run(folder.feed(source={"type": "schema", "url": "sqlite:///absent.db"}))
    assert [problem.code for problem in report.errors] == ["unreachable"]
    assert not (folder.path / "absent.db").exists()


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
