"""The feeds that `feed init` prints for a warehouse, its dbt project and its lineage events, run unedited."""

import json
import shutil
from collections import Counter
from pathlib import Path
from uuid import NAMESPACE_URL, uuid5

import duckdb
import psycopg
import pytest
import yaml

from tests.support import FIXTURES, changes, codes, ok, values

ARTIFACTS = FIXTURES / "dbt" / "target"
TABLES = {
    (one["metadata"]["schema"], one["metadata"]["name"]): one["columns"].values()
    for one in json.loads((ARTIFACTS / "catalog.json").read_bytes())["nodes"].values()
    if one["metadata"]["database"] == "bakery"
}


def statements(spell=str, without=()):
    """They build the project's tables, with every name quoted. Its views are tables here, so that the feeds differ."""
    for schema in {schema for schema, _ in TABLES}:
        yield f'CREATE SCHEMA "{spell(schema)}"'
    for (schema, name), columns in TABLES.items():
        if name not in without:
            listed = ", ".join(f'"{spell(column["name"])}" SMALLINT' for column in columns)
            yield f'CREATE TABLE "{spell(schema)}"."{spell(name)}" ({listed})'


class Bakery:
    def __init__(self, catalog, folder):
        self.catalog, self.folder = catalog, folder
        self.target = shutil.copytree(ARTIFACTS, folder / "target")
        self.dbt = self.init(self.target, "b.yaml")

    def init(self, address, file):
        (self.folder / file).write_text(self.catalog.feeds.init(str(address)))
        return self.folder / file

    def build(self, spell=str, without=()):
        path = self.folder / "bakery.duckdb"
        path.unlink(missing_ok=True)
        with duckdb.connect(path) as connection:
            connection.execute(";".join(statements(spell, without)))
        return self.init(f"duckdb:///{path}", "a.yaml")

    def events(self, *datasets):
        """Each dataset is a namespace and a name, and is written by a job of its own."""
        events = [
            {
                "eventType": "COMPLETE",
                "eventTime": "2026-01-01T00:00:00Z",
                "producer": "https://example.com",
                "schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json",
                "run": {"runId": str(uuid5(NAMESPACE_URL, namespace + name))},
                "job": {"namespace": namespace, "name": f"load {name}"},
                "outputs": [
                    {
                        "namespace": namespace,
                        "name": name,
                        "facets": {"schema": {"fields": [{"name": "Customer_Id", "type": "long"}]}},
                    }
                ],
            }
            for namespace, name in datasets
        ]
        (self.folder / "events.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
        return self.init(self.folder / "events.jsonl", "c.yaml")

    def run(self, *feeds):
        """Afterwards, another run of each changes nothing."""
        for feed in feeds:
            report = ok(self.catalog.feeds.run(feed))
            assert {problem.code for problem in report.problems} <= {"skipped", "kept", "matched"}
        for feed in feeds:
            assert changes(ok(self.catalog.feeds.run(feed))) == {}

    def names(self):
        commands = self.catalog.export("Data", domain="bakery")
        return [one["identifier"]["name"] for one in commands if one["resourceType"] == "Asset"]

    def twins(self):
        return sorted(name for name, count in Counter(map(str.lower, self.names())).items() if count > 1)

    def show(self, name):
        return self.catalog.show(community="Data", domain="bakery", asset=name)


@pytest.mark.parametrize("step", [1, -1], ids=["warehouse first", "dbt first"])
def test_they_meet_whatever_the_case_and_the_order(catalog, tmp_path, step):
    bakery = Bakery(catalog, tmp_path)
    bakery.run(*[bakery.build(str.upper), bakery.dbt][::step])
    assert bakery.twins() == []
    view, column = bakery.show("SHOP.STG_CUSTOMERS"), bakery.show("SHOP.CUSTOMERS.CUSTOMER_NAME")
    assert (view["type"]["name"], values(view, "Table Type")) == ("Table", ["view"])
    assert values(column, "Technical Data Type") == ["SMALLINT"]
    [targets] = (
        ends for key, ends in bakery.show("SHOP.STG_CUSTOMERS.CUSTOMER_NAME")["relations"].items() if "targets" in key
    )
    assert [one["name"] for one in targets] == ["SHOP.CUSTOMERS.CUSTOMER_NAME"]
    archived = catalog.show(community="Data", domain="archive", asset="shop.fct_orders")
    assert archived["id"] != bakery.show("SHOP.FCT_ORDERS")["id"]


def test_postgresql_keeps_two_tables_that_differ_only_in_case(lite, tmp_path, postgres_server):
    bakery, database = Bakery(lite, tmp_path), postgres_server.create()
    with psycopg.connect(postgres_server.url(database), autocommit=True) as connection:
        connection.execute(";".join([*statements(), 'CREATE TABLE shop."Customers" (customer_id int)']))
    (tmp_path / "a.yaml").write_text(lite.feeds.init(postgres_server.url(database), name="bakery"))
    bakery.run(bakery.dbt, tmp_path / "a.yaml")
    postgres_server.drop(database)
    assert bakery.twins() == ["shop.customers", "shop.customers.customer_id"]
    assert [bool(values(bakery.show(f"shop.{name}"), "Description")) for name in ("customers", "Customers")] == [
        True,
        False,
    ]


def test_a_released_feed_that_has_run_meets_dbt_and_later_takes_its_new_table(lite, tmp_path):
    bakery = Bakery(lite, tmp_path)
    bakery.build(str.title, without=["customers"])
    released = shutil.copy(Path(__file__).with_name("released_schema_feed.yaml"), tmp_path)
    bakery.run(released, bakery.dbt)
    before = bakery.show("shop.customers")
    bakery.build(str.title)
    bakery.run(released, bakery.dbt)
    after = bakery.show("Shop.Customers")
    assert (bakery.twins(), after["id"]) == ([], before["id"])
    assert values(after, "Description") == values(before, "Description") != []


@pytest.mark.parametrize("with_warehouse", [True, False])
def test_a_first_catalog_json_changes_the_case_and_keeps_the_assets(lite, tmp_path, with_warehouse):
    bakery = Bakery(lite, tmp_path)
    built = json.loads((bakery.target / "catalog.json").read_bytes())
    (bakery.target / "catalog.json").unlink()
    feeds = [bakery.dbt, *([bakery.build()] if with_warehouse else [])]
    bakery.run(*feeds)
    id = bakery.show("shop.customers.customer_id")["id"]
    ok(lite.run([{"resourceType": "Asset", "identifier": {"id": id}, "attributes": {"Description": [{"value": "x"}]}}]))

    for relation in [*built["nodes"].values(), *built["sources"].values()]:
        relation["metadata"] |= {part: relation["metadata"][part].upper() for part in ("database", "schema", "name")}
        relation["columns"] = {name.upper(): one | {"name": name.upper()} for name, one in relation["columns"].items()}
    (bakery.target / "catalog.json").write_text(json.dumps(built))
    bakery.run(*feeds)
    column, spell = lite.show(id=id), str if with_warehouse else str.upper
    assert column["identifier"]["name"] == spell("shop.customers.customer_id")
    assert (column["identifier"]["domain"]["name"], values(column, "Description")) == (spell("bakery"), ["x"])
    everywhere = (one["identifier"] for one in lite.export() if one["resourceType"] == "Asset")
    assert max(Counter(f"{one['domain']['name']} {one['name']}".lower() for one in everywhere).values()) == 1


@pytest.mark.parametrize(("other", "step"), [("warehouse", 1), ("dbt", -1)])
def test_lineage_events_meet_a_feed_that_ran_before_or_after(lite, tmp_path, other, step):
    bakery = Bakery(lite, tmp_path)
    events = bakery.events(("snowflake://acme", "Bakery.Shop.Customers"))
    bakery.run(*[bakery.dbt if other == "dbt" else bakery.build(), events][::step])
    assert bakery.twins() == []
    column = bakery.show("shop.customers.customer_id")
    assert values(column, "Technical Data Type") == ["INTEGER" if other == "dbt" else "SMALLINT"]
    assert sum(one["asset"]["name"] == "shop.customers.customer_id" for one in lite.mappings() if "asset" in one) == 2


class Servers(Bakery):
    """One small database stands for that of each server."""

    def reader(self, name, *hosts):
        with duckdb.connect(path := self.folder / "bakery.duckdb") as connection:
            connection.execute("CREATE TABLE IF NOT EXISTS days (customer_id int)")
        document = yaml.safe_load(self.catalog.feeds.init(f"duckdb:///{path}", name=name))
        document["source"]["hosts"] = list(hosts)
        (self.folder / "a.yaml").write_text(yaml.safe_dump(document))
        return self.catalog.feeds.run(self.folder / "a.yaml")

    def write(self, host):
        """Returns the codes of the run's warnings, and the domain that its table is in."""
        report = ok(self.catalog.feeds.run(self.events((f"postgres://{host}:5432", "bakery.main.days"))))
        table = self.catalog.show(external=("openlineage", f"dataset:postgres%3A//{host}%3A5432/bakery.main.days"))
        return [one.code for one in report.problems if one.severity == "warning"], table["identifier"]["domain"]["name"]


def test_the_host_of_a_namespace_chooses_among_warehouses(lite, tmp_path):
    servers = Servers(lite, tmp_path)
    ok(servers.reader("bakery", "prod.invalid"))
    ok(servers.reader("staging", "staging.invalid"))
    assert [servers.write(host) for host in ("staging", "prod.invalid", "other.invalid")] == [
        ([], "staging"),
        ([], "bakery"),
        (["ambiguous"], "bakery (postgres://other.invalid:5432)"),
    ]


def test_events_from_another_host_stay_apart_until_it_is_named(lite, tmp_path):
    servers = Servers(lite, tmp_path)
    ok(servers.reader("bakery", "replica.invalid"))
    assert servers.write("primary.invalid") == (["conflict"], "bakery (openlineage)")
    ok(servers.reader("bakery", "replica.invalid", "primary.invalid"))
    assert (servers.write("primary.invalid"), servers.twins()) == (([], "bakery"), [])


def test_a_warehouse_does_not_join_the_domain_of_another_host(lite, tmp_path):
    servers = Servers(lite, tmp_path)
    servers.write("staging.invalid")
    report = servers.reader("bakery", "prod.invalid")
    assert (codes(report), changes(report)) == (["conflict"], {})
    assert "`hosts: [staging.invalid]`" in report.problems[0].message
    ok(servers.reader("prod", "prod.invalid"))
    assert [servers.write(host) for host in ("staging.invalid", "prod.invalid")] == [([], "bakery"), ([], "prod")]
