"""The dbt source, on artifacts that real dbt wrote: those of fixtures/dbt, and those of other people's projects."""

import json
import shutil
from contextlib import contextmanager

import duckdb
import pytest
import yaml

from importer import Catalog, InputError
from tests.feeds.support import messages
from tests.support import EXAMPLES, FIXTURES, changes, codes, needs_examples, ok, values

USES = "Asset:uses:used in:Asset"
TARGETS = "Data Element:targets:sources:Data Element"
GOVERNED = "Asset:governed by:governs:Governance Asset"
CUSTOMERS = "model.bakery.customers"


class Project:
    """A copy of some artifacts, the feed that `feed init` prints for them, and a catalog."""

    def __init__(self, catalog, folder, artifacts=FIXTURES / "dbt" / "target", feed=None):
        self.catalog, self.target, self.feed = catalog, folder / "target", folder / "dbt.yaml"
        self.target.mkdir()
        for file in artifacts.iterdir():
            shutil.copyfile(file, self.target / file.name)
        self.feed.write_text(feed or catalog.feeds.init(str(self.target)))
        self.configure(path="target/")

    def read(self, artifact):
        return json.loads((self.target / f"{artifact}.json").read_bytes())

    @contextmanager
    def editing(self, artifact):
        yield (document := self.read(artifact))
        (self.target / f"{artifact}.json").write_text(json.dumps(document))

    def configure(self, **settings):
        feed = yaml.safe_load(self.feed.read_text())
        feed["source"] |= settings
        self.feed.write_text(yaml.safe_dump(feed))

    def run(self, **options):
        return self.catalog.feeds.run(self.feed, **options)

    def assets(self, *types):
        """By name, after that of the domain if it is the archive's."""
        found = (one for one in self.catalog.export() if one["resourceType"] == "Asset")
        return {_label(one["identifier"]): one for one in found if not types or one["type"]["name"] in types}

    def relations(self, type):
        return {
            (name, _label(other))
            for name, asset in self.assets().items()
            for other in asset.get("relations", {}).get(f"{type}:TARGET", ())
        }


def _label(identifier):
    return "archive:" * (identifier["domain"]["name"] == "archive") + identifier["name"]


@pytest.fixture
def project(lite, tmp_path):
    return Project(lite, tmp_path)


@pytest.fixture(scope="module")
def after_first_run(empty_catalog, tmp_path_factory):
    folder = shutil.copytree(empty_catalog, tmp_path_factory.mktemp("dbt") / "first")
    ok(Project(Catalog(folder / "catalog.db"), folder).run())
    return folder


@pytest.fixture
def imported(after_first_run, tmp_path):
    """A project whose feed has run once."""
    shutil.copyfile(after_first_run / "catalog.db", tmp_path / "catalog.db")
    return Project(Catalog(tmp_path / "catalog.db"), tmp_path, feed=(after_first_run / "dbt.yaml").read_text())


def upstream(edges, column):
    direct = {source for source, target in edges if target == column}
    return direct.union(*(upstream(edges, source) for source in direct))


def test_the_fixture_gives_its_tables_and_their_lineage(catalog, tmp_path):
    project = Project(catalog, tmp_path)
    assert ok(project.run()).problems == []

    assert set(project.assets("Database View")) == {"shop.days", "shop.stg_customers", "shop.stg_orders"}
    assert project.relations(USES) == {
        ("shop.stg_customers", "shop_raw.raw_customers"),  # through the source that names the seed's table
        ("shop.stg_orders", "shop_raw.raw_orders"),
        ("shop.customers", "shop.stg_customers"),
        ("shop.customers", "shop.stg_orders"),  # through the ephemeral model
        ("shop.fct_orders", "shop.stg_orders"),
        ("archive:shop.fct_orders", "shop.fct_orders"),
        ("shop.revenue_v1", "shop.stg_orders"),
        ("shop.revenue_v2", "shop.stg_orders"),
        ("shop.revenue_v2", "shop.days"),
        ("shop_history.customer_history", "shop.stg_customers"),
        ("weekly_sales", "shop.customers"),
        ("weekly_sales", "shop.revenue_v2"),
    }
    related = {name for pair in project.relations(USES) for name in pair}
    assert set(project.assets("Table", "Database View", "Report")) == related
    edges = project.relations(TARGETS)
    assert upstream(edges, "shop.customers.spent") == {"shop.stg_orders.amount", "shop_raw.raw_orders.cents"}
    assert upstream(edges, "shop_history.customer_history.city") == {
        "shop.stg_customers.city",
        "shop_raw.raw_customers.city",
    }
    assert upstream(edges, "archive:shop.fct_orders.order_id") == {
        "shop.fct_orders.order_id",
        "shop.stg_orders.order_id",
        "shop_raw.raw_orders.id",
    }
    assert changes(ok(project.run())) == {}


def test_descriptions_types_tags_owners_and_tests(imported):
    assets = imported.assets()

    customers, raw, name = (
        assets[one] for one in ("shop.customers", "shop_raw.raw_customers", "shop.customers.customer_name")
    )
    assert (values(customers, "Description"), customers["tags"]) == (["One row for each customer."], ["core"])
    assert (values(raw, "Description"), raw["tags"]) == (["Customers, as the till exports them."], ["sample", "till"])
    assert (values(name, "Technical Data Type"), values(name, "Column Position"), name["tags"]) == (
        ["VARCHAR"],
        ["2"],
        ["pii"],
    )
    assert values(assets["shop_raw.raw_customers.id"], "Description") == ["The till's number for the customer."]
    assert values(assets["shop_raw.raw_customers.city"], "Description") == ["Where we deliver."]
    assert values(assets["shop.fct_orders"], "Table Type") == ["incremental"]
    assert [assets[one]["displayName"] for one in ("shop.fct_orders", "shop.revenue_v2")] == ["orders", "revenue_v2"]
    assert (assets["weekly_sales"]["displayName"], assets["weekly_sales"]["tags"]) == ("Weekly sales", ["weekly"])

    assert {name: owners for name, one in assets.items() if (owners := values(one, "Owner in Source"))} == {
        "shop.customers": ["Admin"],
        "shop_raw.raw_customers": ["Till team"],
        "shop.revenue_v1": ["Finance team (finance@example.com)"],
        "shop.revenue_v2": ["Finance team (finance@example.com)"],
        "weekly_sales": ["Sales team (sales@example.com)"],
    }
    assert {name: one["responsibilities"] for name, one in assets.items() if "responsibilities" in one} == {
        "shop.customers": {"Owner": [{"user": {"userName": "Admin"}}]}
    }

    reference = "relationships_orders_customer_id__customer_id__ref_customers_"
    tested = {
        "no_negative_amounts": {"shop.fct_orders"},
        "not_null_customers_customer_id": {"shop.customers", "shop.customers.customer_id"},
        "unique_customers_customer_id": {"shop.customers", "shop.customers.customer_id"},
        "source_unique_till_customers_ID": {"shop_raw.raw_customers", "shop_raw.raw_customers.id"},
        reference: {"shop.fct_orders", "shop.fct_orders.customer_id"},
    }
    assert imported.relations(GOVERNED) == {(asset, test) for test, some in tested.items() for asset in some}
    assert values(assets["unique_customers_customer_id"], "Validation Script") == ['unique(column_name="customer_id")']


@pytest.mark.parametrize("path", ["", "target", "target/manifest.json"])
def test_init_takes_a_project_its_artifacts_or_its_manifest(lite, tmp_path, path):
    (feed := tmp_path / "feed.yaml").write_text(text := lite.feeds.init(str(FIXTURES / "dbt" / path)))
    assert (yaml.safe_load(text)["feed"], len(text.splitlines()) < 20) == ("bakery-dbt", True)
    assert changes(ok(lite.feeds.run(feed, dry_run=True)))["Asset"] == {"added": 4 + 11 + 34 + 5 + 1}


def test_the_spelled_out_targets_do_the_same(imported):
    imported.feed.write_text(imported.catalog.feeds.init(str(imported.target), targets=True))
    assert changes(ok(imported.run())) == {}


def test_init_says_how_to_get_artifacts(lite, tmp_path):
    (tmp_path / "dbt_project.yml").write_text("name: bakery")
    with pytest.raises(InputError, match=r"manifest\.json.*`dbt docs generate` writes it"):
        lite.feeds.init(str(tmp_path))


def test_artifacts_that_another_tool_saved_again_give_the_same(imported):
    for artifact in ("manifest", "catalog"):
        text = json.dumps(dict(reversed(imported.read(artifact).items())), ensure_ascii=False)
        (imported.target / f"{artifact}.json").write_text(text.replace('"index": 1,', '"index": 1.0,'), "utf-8-sig")
    imported.feed.write_text(imported.catalog.feeds.init(str(imported.target)))
    assert changes(ok(imported.run())) == {}


def test_init_leaves_other_files_to_other_types(lite, tmp_path):
    (tmp_path / "manifest.json").write_text('{"icons": [{"id": 1, "name": "small"}]}')
    assert yaml.safe_load(lite.feeds.init(str(tmp_path / "manifest.json")))["source"]["type"] == "json"


def test_a_stewards_description_stays(imported):
    edit = {"resourceType": "Asset", "identifier": imported.assets()["shop.customers"]["identifier"]}
    ok(imported.catalog.run([edit | {"attributes": {"Description": ["Ours."]}}]))
    with imported.editing("manifest") as manifest:
        manifest["nodes"][CUSTOMERS]["description"] = "Theirs."
        manifest["nodes"]["model.bakery.orders"]["description"] = "An array<int>, where a < b. See /?R&D=1&region=eu"
    ok(imported.run())
    assert values(imported.assets()["shop.customers"], "Description") == ["Ours."]
    assert values(imported.assets()["shop.fct_orders"], "Description") == [
        "An array&lt;int>, where a < b. See /?R&D=1&amp;region=eu"
    ]


def test_a_schema_feed_of_the_warehouse_has_the_same_assets(project, tmp_path):
    with duckdb.connect(tmp_path / "bakery.duckdb") as warehouse:
        warehouse.execute("CREATE SCHEMA SHOP; CREATE TABLE SHOP.CUSTOMERS (CUSTOMER_ID int, CUSTOMER_NAME text)")
    (feed := tmp_path / "schema.yaml").write_text(project.catalog.feeds.init(str(tmp_path / "bakery.duckdb")))
    ok(project.catalog.feeds.run(feed))
    ok(project.run())
    assets = project.assets()
    assert len(assets) == len({name.lower() for name in assets})
    assert values(assets["SHOP.CUSTOMERS.CUSTOMER_NAME"], "Description") == ["The name on the invoice."]


def test_unusual_nodes(project):
    with project.editing("manifest") as manifest:
        nodes = manifest["nodes"]
        nodes["test.bakery.no_negative_amounts"]["config"]["enabled"] = False
        nodes["model.bakery.orders"] |= {"language": "python", "compiled_code": "def model(dbt, session): ..."}
        nodes["model.bakery.orders"]["config"]["meta"] = {"owner": ["everyone", {"name": "Ops", "email": ["a@b.c"]}, 7]}
        nodes[CUSTOMERS]["columns"]["ghost"] = {"name": "ghost", "description": "Dropped long ago."}
        nodes["model.bakery.revenue.v1"]["compiled_code"] = "select sum(amount from"
        for id in [id for id in nodes if id.startswith("test.")]:
            nodes[id]["attached_node"] = None
            if ".unique_" in id:
                nodes[id.replace("bakery", "calendar")] = nodes[id]
        unique = next(one for id, one in nodes.items() if ".source_unique_" in id)
        unique["test_metadata"]["kwargs"]["max"] = 10**25
        for long in ("accepted" * 700 + "a", "accepted" * 700 + "b"):
            nodes[f"test.bakery.{long}"] = unique | {"name": long}
        nodes["model.mill.flour"] = nodes["model.calendar.days"] | {"alias": "flour", "original_file_path": ""}
        metric = {"name": "sales", "resource_type": "metric", "depends_on": {"nodes": ["model.bakery.paid_orders"]}}
        manifest["metrics"]["metric.bakery.sales"] = metric
        manifest["exposures"]["exposure.bakery.weekly_sales"]["depends_on"]["nodes"] = ["metric.bakery.sales"]

    report = ok(project.run())

    assets, uses = project.assets(), project.relations(USES)
    for subject, problem in zip(["shop.flour", "revenue.v1", "customers.ghost"], report.problems, strict=True):
        assert subject in problem.message
    assert [len(name) for name in assets if name.startswith("accepted")] == [255, 255]
    assert f"max={10**25}" in values(assets["source_unique_till_customers_ID"], "Validation Script")[0]
    assert "Table Type" not in assets["shop.flour"].get("attributes", {})
    assert not {"no_negative_amounts", "shop.customers.ghost"} & assets.keys()
    assert len([name for name in assets if ".unique_customers_customer_id." in name]) == 2
    assert {asset for asset, test in project.relations(GOVERNED) if test.startswith("relationships")} == {
        "shop.fct_orders",
        "shop.fct_orders.customer_id",
    }
    assert {table for user, table in uses if user == "weekly_sales"} == {"shop.stg_orders"}
    assert {("shop.fct_orders", "shop.stg_orders"), ("shop.revenue_v1", "shop.stg_orders")} <= uses
    assert not [name for _, name in project.relations(TARGETS) if name.startswith(("shop.fct", "shop.revenue_v1"))]
    assert values(assets["shop.fct_orders"], "Owner in Source") == ["7", "Ops (a@b.c)", "everyone"]
    assert assets["shop.fct_orders"]["responsibilities"] == {"Owner": [{"userGroup": {"name": "Everyone"}}]}


def test_the_warehouse_decides_how_names_are_spelt(project):
    with project.editing("catalog") as catalog:
        for entry in (*catalog["nodes"].values(), *catalog["sources"].values()):
            entry["metadata"] |= {part: entry["metadata"][part].upper() for part in ("schema", "name")}
            entry["columns"] = {name: one | {"name": name.upper()} for name, one in entry["columns"].items()}
    assert ok(project.run()).problems == []
    name = "SHOP.CUSTOMERS.CUSTOMER_NAME"
    assert values(project.assets()[name], "Description") == ["The name on the invoice."]
    assert "SHOP_RAW.RAW_CUSTOMERS.NAME" in upstream(project.relations(TARGETS), name)


def test_a_dropped_model_and_column_are_withdrawn(imported):
    before = set(imported.assets())
    with imported.editing("manifest") as manifest, imported.editing("catalog") as catalog:
        del manifest["nodes"]["model.bakery.revenue.v1"], catalog["nodes"][CUSTOMERS]["columns"]["spent"]
    ok(imported.run())
    assert before - set(imported.assets()) == {"shop.revenue_v1", "shop.revenue_v1.revenue", "shop.customers.spent"}


def edit(artifact, *steps, to):
    def change(project):
        with project.editing(artifact) as holder:
            for step in steps[:-1]:
                holder = holder[step]
            holder.pop(steps[-1]) if to is ... else holder.update({steps[-1]: to})

    return change


def rewrite(artifact, respell):
    def change(project):
        path = project.target / f"{artifact}.json"
        path.unlink() if respell is None else path.write_text(respell(path.read_text()))

    return change


def version(artifact, to):
    return edit(artifact, "metadata", "dbt_schema_version", to=f"https://schemas.getdbt.com/dbt/{to}.json")


def older_catalog(project):
    with project.editing("catalog") as catalog:
        catalog["metadata"] |= {"generated_at": "2020-01-01T00:00:00Z", "invocation_id": "another"}


def another_target(project):
    for artifact in ("manifest", "catalog"):
        rewrite(artifact, lambda text: text.replace('"shop"', '"dev"'))(project)


RESET = "`importer feed reset bakery-dbt` allows it"
BAD_INPUT = {
    "too new": (version("manifest", "manifest/v13"), "manifest", "is v13, and only v7 to v12", {"acceptVersion": 13}),
    "too old": (version("manifest", "manifest/v6"), "manifest", "is v6, and only v7 to v12", None),
    "another artifact": (version("manifest", "run-results/v6"), "manifest", "this is no dbt manifest", None),
    "cut short": (rewrite("manifest", lambda text: text[: len(text) // 2]), "manifest", "truncated", None),
    "cut at its end": (rewrite("manifest", lambda text: text.rstrip()[:-1]), "manifest", "truncated", None),
    "an array": (rewrite("manifest", lambda text: "[]"), "manifest", "no JSON object", None),
    "missing": (rewrite("manifest", None), "manifest", "no such file", None),
    "no sources": (edit("manifest", "sources", to=None), "manifest", 'it has no object "sources"', None),
    "no metadata": (edit("manifest", "metadata", to=...), "manifest", 'it has no object "metadata"', None),
    "a repeated section": (
        rewrite("manifest", lambda text: text.replace('"docs": {}', '"nodes": {}')),
        "manifest",
        "repeated",
        None,
    ),
    "a broken node": (edit("manifest", "nodes", CUSTOMERS, "columns", to=3), "manifest", CUSTOMERS, None),
    "another project": (edit("manifest", "metadata", "project_name", to="mill"), "manifest", '"mill"', RESET),
    "another project's id": (edit("manifest", "metadata", "project_id", to="1f"), "manifest", '"1f"', RESET),
    "another target": (another_target, "manifest", "another target: it has 8 of the last run's 11 tables", RESET),
    "parsed only": (
        edit("manifest", "nodes", CUSTOMERS, "compiled_code", to=...),
        "manifest",
        "no compiled SQL",
        RESET,
    ),
    "untraced": (
        edit("manifest", "nodes", CUSTOMERS, "compiled_code", to=None),
        "manifest",
        "shop.customers",
        {"columnLineage": False},
    ),
    "no catalog": (rewrite("catalog", None), "catalog", "missing, and the last run had one", RESET),
    "catalog cut short": (rewrite("catalog", lambda text: text[:5000]), "catalog", "truncated", {"catalog": False}),
    "catalog too new": (version("catalog", "catalog/v2"), "catalog", "is v2", None),
    "an older catalog": (older_catalog, "catalog", "older than the last run's", RESET),
    "another project's catalog": (
        rewrite("catalog", lambda text: text.replace(".bakery.", ".mill.")),
        "catalog",
        "another project",
        None,
    ),
    "another target's catalog": (
        rewrite("catalog", lambda text: text.replace('"shop', '"dev')),
        "catalog",
        "or target",
        None,
    ),
}


@pytest.mark.parametrize(("spoil", "artifact", "cause", "way_out"), BAD_INPUT.values(), ids=BAD_INPUT)
def test_bad_input_fails_by_name_and_withdraws_nothing(imported, spoil, artifact, cause, way_out):
    before = list(imported.catalog.export())
    spoil(imported)

    report = imported.run(force=True)

    [error] = report.errors
    assert (report.result, error.file.rpartition("/")[2]) == ("failed", f"{artifact}.json")
    assert cause in error.message
    assert list(imported.catalog.export()) == before
    if way_out == RESET:
        assert RESET in messages(report)
        ok(imported.catalog.feeds.reset("bakery-dbt"))
    elif way_out:
        imported.configure(**way_out)
    assert not way_out or ok(imported.run(force=True))


def test_a_model_that_is_not_built_yet_has_its_documented_columns(imported):
    with imported.editing("manifest") as manifest:
        manifest["metadata"]["invocation_id"] = "a later one"
        manifest["nodes"]["model.bakery.new"] = manifest["nodes"][CUSTOMERS] | {"alias": "new", "compiled_code": None}
    report = ok(imported.run())
    assert (changes(report)["Asset"], [one.code for one in report.problems]) == ({"added": 3}, ["skipped"] * 2)
    assert {"shop.new", "shop.new.customer_id", "shop.new.customer_name"} <= set(imported.assets())


@pytest.mark.parametrize("kept", [slice(0), slice(1), slice(1, None)], ids=["empty", "selected", "one dropped"])
def test_tables_that_the_catalog_no_longer_has_keep_their_columns(imported, kept):
    with imported.editing("catalog") as catalog:
        catalog |= {"nodes": dict(list(catalog["nodes"].items())[kept]), "sources": {}}
    for _ in range(2):
        report = ok(imported.run())
        assert (changes(report), "the last known columns stay" in messages(report)) == ({}, True)
    ok(imported.catalog.feeds.reset("bakery-dbt"))
    assert "only documented columns" in messages(ok(imported.run(force=True)))


def test_a_renamed_model_keeps_its_table_in_an_older_catalog(imported):
    rewrite("manifest", lambda text: text.replace(CUSTOMERS, "model.bakery.clients"))(imported)
    report = ok(imported.run())
    assert (changes(report), report.problems) == ({}, [])


def test_sql_that_reads_another_target_does_not_withdraw_lineage_unseen(imported):
    with imported.editing("manifest") as manifest:
        node = manifest["nodes"][CUSTOMERS]
        node["compiled_code"] = node["compiled_code"].replace('"shop"', '"deferred"')
    assert 'lineage of 1 model ("bakery.shop.customers") is withdrawn' in messages(ok(imported.run()))


def test_a_model_that_reads_itself_relates_its_own_columns(project):
    with project.editing("manifest") as manifest:
        node = manifest["nodes"][CUSTOMERS]
        node["compiled_code"] = f"select customer_id, customer_id as spent from {node['relation_name']}"
    ok(project.run())
    into_model = {pair for pair in project.relations(TARGETS) if pair[1].startswith("shop.customers.")}
    assert into_model == {("shop.customers.customer_id", "shop.customers.spent")}


def test_a_catalog_can_lie_elsewhere(project, tmp_path):
    project.configure(catalog="elsewhere.json")
    assert codes(project.run()) == ["unreachable"]
    (project.target / "catalog.json").rename(tmp_path / "elsewhere.json")
    ok(project.run())
    assert "shop.customers.spent" in project.assets()


@needs_examples
@pytest.mark.parametrize("example", ["1.12", "v10", "v7"])
def test_other_peoples_artifacts_give_exactly_their_dependencies_and_columns(lite, tmp_path, example):
    project = Project(lite, tmp_path, EXAMPLES / "dbt" / example)
    ok(project.run())

    manifest = project.read("manifest")
    nodes = {id: one for id, one in (manifest["nodes"] | manifest["sources"]).items() if not id.startswith("test.")}
    names = {id: f"{one['schema']}.{one.get('alias') or one['identifier']}" for id, one in nodes.items()}
    assert set(project.assets("Table", "Database View")) == set(names.values())
    assert project.relations(USES) == {(names[id], names[one]) for id in nodes for one in manifest["parent_map"][id]}
    assert len(project.assets("Data Quality Rule")) == len(manifest["nodes"] | manifest["sources"]) - len(nodes)
    if example == "1.12":
        nodes = project.read("catalog")["nodes"] | project.read("catalog")["sources"]
        assert upstream(project.relations(TARGETS), "main.customers.customer_name") == {
            "main.stg_customers.customer_name",
            "raw.raw_customers.name",
        }
    columns = {name.replace('"', "") for name in project.assets("Column")}
    assert columns == {f"{names[id]}.{column}" for id, one in nodes.items() for column in one["columns"]}
