"""Feeds that describe one warehouse meet on the same assets."""

import sqlite3
from contextlib import closing

import pytest
import yaml

from importer.feeds.plugin import DatabaseName
from importer.feeds.sources.databases.schema import SchemaSource
from tests.feeds.support import messages
from tests.support import changes, codes, ok, values

IN_DATABASE = {"domain": "{ref('database', database)}"}
DATABASE = {
    "resourceType": "Domain",
    "name": "{database}",
    "community": {"name": "Data"},
    "type.name": "Physical Data Dictionary",
}
COLUMN = {
    "name": "{_parent.schema}.{_parent.name}.{name}",
    "displayName": "{name}",
    "type.name": "Column",
    "attributes.Technical Data Type": "{type}",
    "relations.ColumnIsPartOfTable:TARGET": "{_parent._ref}",
}
TABLE = {
    "name": "{schema}.{name}",
    "displayName": "{name}",
    "type.name": "Database View",
    "attributes.Description": "about {name}",
    "relations.SchemaContainsTable:SOURCE": "{ref('schema', database, schema)}",
}
TARGETS = [
    {"name": "database", "key": ["database"], "set": DATABASE},
    {"name": "schema", "key": ["database", "schema"], "set": {"name": "{schema}", "type.name": "Schema"} | IN_DATABASE},
    {
        "name": "table",
        "key": ["database", "schema", "name"],
        "set": TABLE | IN_DATABASE,
        "targets": [
            {
                "name": "column",
                "each": "columns",
                "key": ["_parent.database", "_parent.schema", "_parent.name", "name"],
                "set": COLUMN | {"domain": "{ref('database', _parent.database)}"},
            }
        ],
    },
]


class Site:
    """A warehouse's `schema` feed as `feed init` prints it, and feeds that tell of its tables."""

    def __init__(self, catalog, folder):
        self.catalog, self.folder = catalog, folder

    def warehouse(self, *tables, file="wh.db", name=None, type="INTEGER"):
        path = self.folder.path / file
        path.parent.mkdir(exist_ok=True)
        path.unlink(missing_ok=True)
        with closing(sqlite3.connect(path)) as connection:
            for table in tables:
                connection.execute(f"CREATE TABLE {table} (ID {type})")
        feed = path.with_suffix(".yaml")
        feed.write_text(self.catalog.feeds.init(str(path), name=name))
        return feed

    def told(self, *tables, feed="models", type="int", columns=("id",), **sync):
        """Each table is database.schema.name."""
        records = [dict(zip(("database", "schema", "name"), table.split("."), strict=True)) for table in tables]
        listed = {"columns": [{"name": name, "type": type} for name in columns]}
        self.folder.records([record | listed for record in records], f"{feed}.jsonl")
        document = {
            "feed": feed,
            "system": feed,
            "source": {"type": "jsonl", "path": f"{feed}.jsonl"},
            "sync": {"mode": "mirror", "match": True, "precedence": -1, "edits": "keep"} | sync,
            "commands": [{"resourceType": "Community", "identifier": {"name": "Data"}}],
            "targets": TARGETS,
        }
        path = self.folder.path / f"{feed}.yaml"
        path.write_text(yaml.safe_dump(document))
        return path

    def exact(self, *tables, **settings):
        """Stands for a database in which letter case tells names apart."""
        return self.told(*tables, feed="exact", precedence=0, edits="newest", **settings)

    def run(self, *feeds):
        """Without a warning. Afterwards, another run of each changes nothing."""
        for feed in feeds:
            report = ok(self.catalog.feeds.run(feed))
            assert [problem for problem in report.problems if problem.code not in ("kept", "matched")] == []
        for feed in feeds:
            assert changes(ok(self.catalog.feeds.run(feed))) == {}
        return report

    def assets(self):
        commands = (one["identifier"] for one in self.catalog.export() if one["resourceType"] == "Asset")
        return sorted(f"{one['domain']['name']}>{one['name']}" for one in commands)

    def show(self, name, domain="wh"):
        return self.catalog.show(community="Data", domain=domain, asset=name)

    def mapped(self, entity, system="models"):
        return self.catalog.show(external=(system, entity))["identifier"]["name"]

    def edit(self, entity, system, **fields):
        identifier = {"externalSystemId": system, "externalEntityId": entity}
        ok(self.catalog.run([{"resourceType": "Asset", "identifier": identifier, **fields}]))


@pytest.fixture
def site(lite, folder):
    return Site(lite, folder)


either_order = pytest.mark.parametrize("step", [1, -1], ids=["warehouse first", "warehouse last"])
ORDERS = ["wh>main", "wh>main.ORDERS", "wh>main.ORDERS.ID"]


@either_order
def test_one_asset_for_each_thing_with_the_warehouses_name_and_types(site, step):
    site.run(*[site.warehouse("ORDERS"), site.told("WH.MAIN.orders")][::step])
    assert site.assets() == ORDERS
    assert site.show("main")["displayName"] == "main"
    table = site.show("main.ORDERS")
    assert (table["type"]["name"], table["displayName"]) == ("Table", "ORDERS")
    assert values(table, "Description") == ["about orders"]
    assert values(site.show("main.ORDERS.ID"), "Technical Data Type") == ["INTEGER"]
    assert site.catalog.describe_sync("models")["edits"] == []


def test_a_new_type_counts_only_from_the_warehouse(site):
    site.run(site.told("wh.main.orders", type="INTEGER", edits="newest"), site.warehouse("ORDERS"))
    site.run(site.told("wh.main.orders", type="text", edits="newest"))
    assert values(site.show("main.ORDERS.ID"), "Technical Data Type") == ["INTEGER"]
    site.run(site.warehouse("ORDERS", type="BIGINT"), site.told("wh.main.orders", type="INTEGER"))
    assert values(site.show("main.ORDERS.ID"), "Technical Data Type") == ["BIGINT"]


@pytest.mark.parametrize(("first_to_drop", "step"), [("warehouse", 1), ("models", -1)])
def test_a_table_stays_until_both_drop_it(site, step, first_to_drop):
    site.run(*[site.warehouse("ORDERS", "A"), site.told("wh.main.orders", "wh.main.a")][::step])
    if first_to_drop == "models":
        site.run(site.told("wh.main.a"), site.warehouse("ORDERS", "A"))
        assert values(site.show("main.ORDERS"), "Description") == []
    else:
        assert "another sync still lists them" in messages(site.run(site.warehouse("A")))
        assert site.show("main.ORDERS.ID")["attributes"] == {"Technical Data Type": [{"value": "INTEGER"}]}
        site.run(site.told("wh.main.orders", "wh.main.a"))
        assert site.show("main.orders.id")["attributes"] == {"Technical Data Type": [{"value": "int"}]}
        assert site.catalog.describe_sync("models")["edits"] == []
        site.run(site.warehouse("ORDERS", "A"), site.told("wh.main.orders", "wh.main.a"))
        assert values(site.show("main.ORDERS.ID"), "Technical Data Type") == ["INTEGER"]
    assert site.assets() == sorted([*ORDERS, "wh>main.A", "wh>main.A.ID"])
    site.run(site.warehouse("A"), site.told("wh.main.a"))
    assert site.assets() == ["wh>main", "wh>main.A", "wh>main.A.ID"]


def test_a_stewards_value_outlasts_the_warehouses_drop(site):
    site.run(site.warehouse("ORDERS", "A"), models := site.told("wh.main.orders", "wh.main.a"))
    edits = {"Technical Data Type": [{"value": "serial"}], "Is Nullable": [{"value": "false"}]}
    site.edit("column:main:ORDERS:ID", "wh", name="Number", attributes=edits)
    site.run(site.warehouse("A"), models)
    assert site.show("Number")["attributes"] == edits


def test_a_change_of_case_in_the_warehouse_keeps_the_asset(site):
    site.run(site.warehouse("Orders"), site.told("wh.main.orders"))
    site.run(site.warehouse("ORDERS"), site.told("wh.main.orders"))
    assert site.assets() == ORDERS


@either_order
def test_stewards_renames_hide_nothing_and_stay(site, step):
    first, second = [site.warehouse("ORDERS"), site.told("wh.main.orders")][::step]
    site.run(first)
    ids = [site.catalog.show(community="Data", **where)["id"] for where in ({}, {"domain": "wh"})]
    ok(
        site.catalog.run(
            [
                {"resourceType": "Community", "identifier": {"id": ids[0]}, "name": "Office"},
                {"resourceType": "Domain", "identifier": {"id": ids[1]}, "name": "Lake"},
            ]
        )
    )
    system, column = ("wh", "column:main:ORDERS:ID") if step == 1 else ("models", "column:wh:main:orders:id")
    site.edit(column, system, name="Number", attributes={"Technical Data Type": [{"value": "serial"}]})
    site.run(second, first)
    assert site.assets() == ["Lake>Number", "Lake>main", "Lake>main.ORDERS"]
    found = site.catalog.show(community="Office", domain="Lake", asset="Number")
    assert values(found, "Technical Data Type") == ["serial"]


@either_order
def test_undo_takes_the_second_feed_back(site, step):
    first, second = [site.warehouse("ORDERS"), site.told("WH.MAIN.orders")][::step]
    site.run(first)
    before = list(site.catalog.export())
    ok(site.catalog.undo(ok(site.catalog.feeds.run(second)).job))
    assert list(site.catalog.export()) == before
    site.run(first, second)
    assert site.assets() == ORDERS


@either_order
def test_names_that_differ_only_in_case_stay_apart(site, step):
    exact = site.exact("wh.s.Orders", "wh.s.orders", columns=["ID", "x"])
    site.run(*[exact, site.told("wh.s.orders")][::step])
    assert len(site.assets()) == 7
    assert site.mapped("column:wh:s:orders:id") == "s.orders.ID"
    site.run(site.exact("wh.s.Orders", columns=["ID", "x"]), site.told("wh.s.orders", columns=["id", "X"]))
    assert (site.mapped("table:wh:s:orders"), site.mapped("column:wh:s:orders:X")) == ("s.orders", "s.orders.X")


@pytest.mark.parametrize("mode", ["mirror", "upsert"])
def test_a_match_gives_way_to_the_exact_spelling(site, mode):
    site.run(site.exact("wh.s.Orders"), site.told("wh.s.orders", mode=mode))
    assert site.mapped("table:wh:s:orders") == "s.Orders"
    site.run(site.exact("wh.s.Orders", "wh.s.orders"), site.told("wh.s.orders", mode=mode))
    assert (site.mapped("table:wh:s:orders"), site.mapped("column:wh:s:orders:id")) == ("s.orders", "s.orders.id")
    assert len(site.assets()) == 5


def test_a_name_that_could_mean_two_assets_joins_neither(site):
    site.run(site.exact("wh.s.Orders", "wh.s.orders"))
    report = ok(site.catalog.feeds.run(site.told("wh.s.ORDERS")))
    assert [problem.code for problem in report.problems] == ["ambiguous", "matched"]
    assert '"s.ORDERS" here and "s.Orders" and "s.orders" in the catalog' in messages(report)
    assert site.mapped("table:wh:s:ORDERS") == "s.ORDERS"
    site.run(site.told("wh.s.orders"))
    assert len(site.assets()) == 5


@either_order
def test_the_warehouses_feed_may_have_any_name(site, step):
    site.run(*[site.warehouse("ORDERS", name="prod"), site.told("wh.main.orders")][::step])
    assert site.assets() == [name.replace("wh>", "prod>") for name in ORDERS]


def test_two_warehouses_with_one_database_name_need_a_choice(site):
    site.run(site.warehouse("ORDERS"), site.warehouse("ORDERS", file="dev/wh.db", name="dev"))
    report = site.catalog.feeds.run(site.told("wh.main.orders"))
    assert (codes(report), changes(report)) == (["ambiguous"], {})
    assert '"dev" (of feed "dev") or "wh" (of feed "wh")' in messages(report)
    assert "`sync: {match: [" in messages(report)
    for chosen, other in (("dev", "wh"), ("wh", "dev")):
        site.run(site.told("wh.main.orders", match=[chosen]))
        assert len(site.assets()) == 6
        assert values(site.show("main.ORDERS", chosen), "Description") == ["about orders"]
        assert values(site.show("main.ORDERS", other), "Description") == []


@either_order
def test_sharing_a_domain_is_told_once_with_the_way_out(site, step):
    first, second = [site.warehouse("ORDERS"), site.told("wh.main.orders")][::step]
    site.run(first)
    report = ok(site.catalog.feeds.run(second))
    assert f'shares the domain "wh" with feed "{first.stem}", and 2 of its tables' in report.problems[0].message
    assert ok(site.catalog.feeds.run(second)).problems == []
    ok(site.catalog.undo(report.job))
    document = yaml.safe_load(second.read_text().replace("name: Data}", "name: Dev}").replace("Data\n", "Dev\n"))
    document["sync"]["match"] = []
    second.write_text(yaml.safe_dump(document))
    site.run(second, first)
    assert len(site.assets()) == 6


def test_a_warehouse_with_names_of_its_own_gets_a_warning(site):
    warehouse = site.warehouse("ORDERS")
    warehouse.write_text(warehouse.read_text().replace("{fullName}", "wh>{fullName}"))
    site.run(warehouse)
    [problem] = ok(site.catalog.feeds.run(site.told("wh.main.orders"))).problems
    assert (problem.severity, "and 0 of its tables and columns" in problem.message) == ("warning", True)


def test_the_warehouse_is_found_without_the_variable_that_holds_its_url(site, monkeypatch):
    document = yaml.safe_load((feed := site.warehouse("ORDERS", name="prod")).read_text())
    monkeypatch.setenv("WH_URL", document["source"]["url"])
    document["source"]["url"] = {"env": "WH_URL"}
    feed.write_text(yaml.safe_dump(document))
    site.run(feed)
    monkeypatch.delenv("WH_URL")
    site.run(site.told("wh.main.orders"))
    assert site.assets() == [name.replace("wh>", "prod>") for name in ORDERS]


@pytest.mark.parametrize(
    ("url", "host", "is_apart"),
    [
        ("postgresql://DB.example.com/wh", "db", False),
        ("postgresql://db.example.com/wh", "db.staging.example.com", True),
        ("postgresql://10.0.0.1/wh", "10.0.0.12", True),
        ("postgresql://localhost:6543/wh", "db", False),
        ("snowflake://me@acme/wh/public", "acme-test", True),
        ("bigquery://wh/sales", "", False),
        ("databricks://token@acme.example.com?catalog=wh", "acme.example.com", False),
    ],
)
def test_the_database_and_server_of_a_url(url, host, is_apart):
    database = SchemaSource.database_name({"url": url})
    assert (database.name, database.is_on_another_server(DatabaseName("wh", host))) == ("wh", is_apart)


def test_a_second_warehouse_takes_nothing_from_the_first(site):
    models = site.told("wh.main.orders")
    site.run(models, site.warehouse("ORDERS"))
    site.run(site.warehouse("ORDERS", file="dev/wh.db", name="dev"))
    report = ok(site.catalog.feeds.run(models))
    assert (changes(report), len(site.assets())) == ({}, 6)
    assert 'until then, its tables are in "wh"' in messages(report)


def test_three_feeds_and_an_upsert(site):
    events = site.told("WH.Main.Orders", feed="events", type="long", mode="upsert", precedence=-2)
    site.run(events, site.told("wh.main.orders"))
    assert values(site.show("main.orders.id"), "Technical Data Type") == ["int"]
    site.run(site.warehouse("ORDERS"), events)
    assert site.assets() == ORDERS


def test_an_upsert_does_not_wait_for_the_choice_of_a_warehouse(site):
    site.run(site.warehouse("ORDERS", "A"), site.warehouse("ORDERS", "A", file="dev/wh.db", name="dev"))
    for _ in range(2):
        report = ok(site.catalog.feeds.run(site.told("wh.main.orders", "wh.main.a", mode="upsert")))
        assert 'until then, its tables are in "wh (models)"' in messages(report)
        assert len(site.assets()) == 15
    for table in ("orders", "a"):
        site.run(site.told(f"wh.main.{table}", mode="upsert", match=["dev"]))
    assert len(site.assets()) == 10
    assert values(site.show("main.A", "dev"), "Description") == ["about a"]


def test_a_warehouse_that_match_leaves_out_is_not_joined_by_its_name(site):
    site.run(site.warehouse("orders"))
    report = site.catalog.feeds.run(site.told("wh.main.orders", match=["dev"]))
    assert (codes(report), changes(report)) == (["conflict"], {})
    assert '"match" names "dev", which has not run' in messages(report)


def test_a_feed_that_is_named_after_the_database_meets_it(site):
    site.run(site.warehouse("ORDERS", file="copy.db", name="wh"), site.told("WH.main.orders"))
    assert site.assets() == ORDERS


def test_the_warehouses_feed_may_have_another_community(site):
    warehouse = site.warehouse("ORDERS")
    warehouse.write_text(warehouse.read_text().replace("{name: Data}", "{name: Finance}"))
    site.run(site.told("wh.main.orders"), warehouse)
    assert site.assets() == ORDERS
    assert site.catalog.show(domain="wh")["identifier"]["community"] == {"name": "Finance"}


def test_an_upserts_second_database_does_not_take_the_firsts_domain(site):
    site.run(site.warehouse("ORDERS"), site.told("WH.main.orders", mode="upsert"))
    report = ok(site.catalog.feeds.run(site.told("wh.main.orders", mode="upsert")))
    assert 'its tables are in "wh (models)"' in messages(report)
    assert len(site.assets()) == 6
