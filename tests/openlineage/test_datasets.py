"""What events become in the catalog."""

import sqlite3
from contextlib import closing

import pytest

from tests.openlineage.events import SHOP, assets, dataset, event, field, lineage, run
from tests.support import FIXTURES, changes, ok, values


def show(catalog, name, domain="shop"):
    return catalog.show(name=name, domain=domain)


def places(catalog, type="Table"):
    found = (one["identifier"] for one in catalog.export() if one.get("type", {}).get("name") == type)
    return {(one["domain"]["name"], one["name"]) for one in found}


def test_jobs_tables_and_columns(lite, feed):
    address = {"name": "address", "type": "struct", "fields": [{"name": "city", "description": "Where"}]}
    items = {"name": "items", "fields": [{"name": "_element", "fields": [{"name": "sku"}]}]}
    about = {"documentation": {"description": "Text"}, "ownership": {"owners": [{"name": "team:data"}]}}
    view = dataset("v", schema={"fields": [items, address]}, datasetType={"datasetType": "VIEW"}, **about)
    done = event("COMPLETE", "j", 1, [], [view])
    done["job"]["facets"] = about
    assert feed(done).problems == []

    assert assets(lite, "Column") == ['s.v."address.city"', 's.v."items.sku"', "s.v.address", "s.v.items"]
    assert (assets(lite, "Database View"), assets(lite, "Schema")) == (["s.v"], ["s"])
    for one in (show(lite, "j", "openlineage"), show(lite, "s.v")):
        assert values(one, "Description from source system") + values(one, "Owner in Source") == ["Text", "team:data"]
    column = show(lite, "s.v.address")
    assert values(column, "Technical Data Type") + values(column, "Column Position") == ["struct", "2"]

    assert changes(feed(event("COMPLETE", "j", 2, [], ["v"]))) == {}
    feed(event("COMPLETE", "j", 3, [], [dataset("v", documentation={"_deleted": True})]))
    assert "Description from source system" not in show(lite, "s.v")["attributes"]


def test_where_datasets_go(lite, feed):
    names = [
        ("postgres://db:5432", "shop.s.t"),
        ("postgresql://user:hunter2@db:5432/", "shop.s.t"),
        ("postgres://db:5432", '"shop"."s"."t"'),
        ("postgres://db:5432", "shop.s.T"),
        ("postgres://other", "shop.s.t"),
        ("snowflake://org-account", "dwh.s.t"),
        ("snowflake://ORG-ACCOUNT", "DWH.S.T"),
        ("mysql://host", "crm.t"),
        ("mysql://host", "crm.crm.t"),
        ("arn:aws:glue:eu-west-1:1", "table/lake/t"),
        ("arn:aws:glue:eu-west-1:1", "lake.t"),
        ("s3a://bucket", "/orders.csv"),
        ("s3://bucket", "orders.csv"),
        ("kafka://broker", "a.b.c"),
    ]
    feed(event("COMPLETE", "j", 1, [dataset(name, "x", namespace=namespace) for namespace, name in names]))
    assert places(lite) == {
        *[("shop", "s.t"), ("shop", "s.T"), ("shop (postgres://other)", "s.t"), ("DWH", "S.T"), ("crm", "crm.t")],
        *[("lake", "lake.t"), ("openlineage", "s3://bucket/orders.csv"), ("openlineage", "kafka://broker/a.b.c")],
    }
    assert len(places(lite, "Column")) == 8
    assert "hunter2" not in str(list(lite.mappings()))


def test_namespaces_that_are_one_and_a_domain_of_ones_own(lite, feed):
    text = feed.path.read_text().replace(
        "events.jsonl", "events.jsonl\n  namespaces: {localhost: 'postgres://db:5432'}"
    )
    feed.path.write_text(text.replace("name: openlineage", 'name: "{a} `b`"').replace("name: Data", "name: Ours"))
    feed(event("COMPLETE", "j", 1, ["t", dataset("t", namespace="localhost"), dataset("/f", "x", namespace="file")]))
    assert places(lite) == {("shop", "s.t"), ("{a} `b`", "file/f")}


def test_one_name_in_two_namespaces_and_names_of_any_length(lite, feed):
    long = dataset("x" * 3000, " ".join("y" * 3000 + end for end in "12"), namespace="n" * 3000)
    feed(*run("j", 1, ["a"]), *run("j", 1, ["b"], namespace="spark"), *run("z" * 3000, 1, [long]))
    assert {"a > j", "b > j (spark)"} < lineage(lite)
    assert len(assets(lite, "Column")) == 2


def test_spark_names_a_table_by_its_files(lite, feed):
    def stored(name, **facets):
        links = {"identifiers": [{"namespace": "hive://meta", "name": f"db.{name}", "type": "TABLE"}]}
        return dataset(f"/{name}", "x", namespace="s3://b", symlinks=links, **facets)

    traced = {"fields": {"x": {"inputFields": [{"namespace": "s3://b", "name": "/a", "field": "x"}]}}}
    start, end = run("j", 1, [stored("a")], [stored("b", columnLineage=traced)])
    feed(end)
    feed(start, *run("k", 1, [dataset("db.b", namespace="hive://meta")]))
    assert lineage(lite) == {"db.a > j", "j > db.b", "db.b > k", "db.a.x > db.b.x"}
    assert assets(lite, "Table") == ["db.a", "db.b"]
    assert values(show(lite, "db.a", "db"), "Location") == ["s3://b/a"]


def test_column_lineage_is_what_a_value_is_computed_from(lite, feed):
    def using(column, *steps):
        return field(f"a.{column}", transformations=[{"type": type, "subtype": subtype} for type, subtype in steps])

    fields = [
        using("plain"),
        using("both", ("INDIRECT", "JOIN"), ("DIRECT", "IDENTITY")),
        using("when", ("INDIRECT", "CONDITIONAL")),
        using("filter", ("INDIRECT", "FILTER")),
    ]
    traced = {"fields": {"X": {"inputFields": fields}}, "dataset": [using("sort", ("INDIRECT", "SORT"))]}
    feed(
        *run("j", 1, [dataset("a", schema={"fields": [{"name": "PLAIN"}]})], [dataset("b", "x", columnLineage=traced)])
    )
    assert lineage(lite) == {"a > j", "j > b", "a.PLAIN > b.x", "a.both > b.x", "a.when > b.x"}
    feed(*run("other", 2, [], [dataset("a", "When")]))
    assert "a.When > b.x" in lineage(lite)


@pytest.mark.parametrize("is_split", [False, True])
def test_what_a_sql_parser_guessed_makes_no_asset(lite, feed, is_split):
    """As Airflow's and dbt's events have it: a CTE, no table, the query's spelling, and columns that do not exist."""
    names = ["source", "", "shop.s.Orders", "s.items"]
    sources = [{"namespace": SHOP, "name": name, "field": "x"} for name in names] + [field("orders.guessed")]
    traced = {"fields": {"x": {"inputFields": sources}, "_1": {"inputFields": [field("orders.x")]}}}
    start, end = run("j", 1, [dataset("orders", "x"), "items"], [dataset("out", "x", columnLineage=traced)])
    for events in [[end], [start]] if is_split else [[start, end]]:
        feed(*events)
    assert lineage(lite) == {"orders > j", "items > j", "j > out", "orders.x > out.x", "items.x > out.x"}
    assert assets(lite, "Table") == ["s.items", "s.orders", "s.out"]
    assert assets(lite, "Column") == ["s.items.x", "s.orders.x", "s.out.x"]


def test_a_read_with_no_dataset_or_only_a_drop_gives_just_jobs(lite, feed):
    assert feed(*run("dag", 1)).problems == []
    feed(*run("drop", 1, [], [dataset("t", lifecycleStateChange={"lifecycleStateChange": "DROP"})]))
    assert (assets(lite, "Technology Asset"), assets(lite, "Schema")) == (["dag", "drop"], [])


def test_static_events_and_parents(lite, feed):
    declared = {key: value for key, value in event("", "j", 2, ["a"], ["b"]).items() if key not in ("run", "eventType")}
    child = event("COMPLETE", "j", 1, ["old"], ["b"])
    child["run"]["facets"] = {"parent": {"run": {"runId": "1"}, "job": {"namespace": "airflow", "name": "dag"}}}
    feed(declared, child, {"eventTime": "2026-03-01T00:00:00Z", "dataset": dataset("alone", "x")})
    assert lineage(lite) == {"a > j", "j > b"}
    assert (assets(lite, "Technology Asset"), assets(lite, "Column")) == (["j"], ["s.alone.x"])


def test_a_dropped_table_goes_once_no_job_uses_it(lite, feed):
    drop = {"lifecycleStateChange": {"lifecycleStateChange": "DROP"}}
    feed(*run("make", 1, [], [dataset("t", "x"), "described"]), *run("read", 1, ["used"]))
    edit = {"resourceType": "Asset", "identifier": {"name": "s.described", "domain": {"name": "shop"}}}
    ok(lite.run([edit | {"attributes": {"Description": ["Ours"]}}]))
    feed(*run("make", 2, ["used"]), *run("drop", 3, [], [dataset(name, **drop) for name in ("t", "used", "described")]))
    assert (assets(lite, "Table"), assets(lite, "Column")) == (["s.described", "s.used"], [])
    assert lineage(lite) == {"used > read", "used > make", "make > described"}
    assert show(lite, "s.described")["status"] == {"name": "Obsolete"}


@pytest.mark.parametrize("is_schema_first", [True, False])
def test_events_meet_a_schema_feed_on_the_same_assets(lite, feed, tmp_path, is_schema_first):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
        connection.executescript("CREATE TABLE Orders (Id INTEGER, note TEXT); CREATE TABLE sums (id INTEGER)")
    (schema := tmp_path / "shop.yaml").write_text(lite.feeds.init(str(tmp_path / "shop.db")))
    traced = {"fields": {"id": {"inputFields": [{"namespace": SHOP, "name": "shop.main.orders", "field": "id"}]}}}
    events = run("j", 1, [dataset("shop.main.orders", "id")], [dataset("shop.main.sums", columnLineage=traced)])
    steps = [lambda: ok(lite.feeds.run(schema)), lambda: feed(*events)]
    for step in steps if is_schema_first else reversed(steps):
        step()
    assert assets(lite, "Column") == ["main.Orders.Id", "main.Orders.note", "main.sums.id"]
    assert lineage(lite) == {"main.Orders > j", "j > main.sums", "main.Orders.Id > main.sums.id"}
    assert values(show(lite, "main.Orders.Id"), "Technical Data Type") == ["INTEGER"]
    assert [changes(step()) for step in steps] == [{}, {}]

    feed(*run("k", 1, [dataset("shop.main.orders", "id", namespace="postgres://replica")]))
    assert places(lite) == {
        ("shop", "main.Orders"),
        ("shop", "main.sums"),
        ("shop (postgres://replica)", "main.orders"),
    }


def test_events_withdraw_nothing_that_a_dbt_feed_states(lite, feed, tmp_path):
    namespace = "duckdb://bakery.duckdb"
    raw = {"namespace": namespace, "name": "bakery.shop_raw.RAW_CUSTOMERS"}
    traced = {"fields": {"customer_name": {"inputFields": [raw | {"field": "name"}]}}}
    model = dataset("bakery.shop.stg_customers", "customer_name", namespace=namespace, columnLineage=traced)
    feed(*run("model", 1, [raw], [model]))
    (dbt := tmp_path / "dbt.yaml").write_text(lite.feeds.init(str(FIXTURES / "dbt" / "target")))
    ok(lite.feeds.run(dbt))
    edges, columns = lineage(lite), assets(lite, "Column")
    of_the_job = {"shop_raw.raw_customers > model", "model > shop.stg_customers"}
    assert edges > of_the_job | {"shop_raw.raw_customers.name > shop.stg_customers.customer_name"}

    drop = {"lifecycleStateChange": {"lifecycleStateChange": "DROP"}}
    feed(*run("model", 2, [], [model | {"facets": drop}]))
    assert (lineage(lite), assets(lite, "Column")) == (edges - of_the_job, columns)


@pytest.mark.parametrize("name", [None, "sales"])
def test_a_database_does_not_take_over_the_feeds_own_domain(lite, feed, name):
    feed.path.write_text(lite.feeds.init(str(feed.file), name=name))
    name = name or "openlineage"
    feed(*run("s", 1, [], [f"{name}.s.t"]))  # the job is named like the schema
    assert places(lite) == {(f"{name} ({SHOP})", "s.t")}
    assert lite.show(community="Data", domain=name)["type"]["name"] == "Technology Asset Domain"
