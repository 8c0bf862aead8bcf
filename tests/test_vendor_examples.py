"""Collibra's own example files give the results that they are documented to give."""

from collections import Counter

import pytest

from tests.support import EXAMPLES, changes, codes, names, needs_examples, ok, relations, values

pytestmark = needs_examples

DOMAIN = {"community": "DBs Community", "domain": "Physical Domain"}
CONTAINERS = {"Community": {"added": 1}, "Domain": {"added": 1}}
RELATIONS = [
    ("SCHEMA_1", "TABLE_1"),
    ("SCHEMA_1", "TABLE_2"),
    ("TAB_1_COLUMN_1", "TABLE_1"),
    ("TAB_1_COLUMN_2", "TABLE_1"),
    ("TAB_2_COLUMN_1", "TABLE_2"),
]


def example(name):
    [path] = (EXAMPLES / "collibra").glob(f"*/{name}.json")
    return path


def types(catalog):
    return Counter(command["type"]["name"] for command in catalog.export() if command["resourceType"] == "Asset")


def test_tables_and_columns_then_their_mappings(catalog):
    report = ok(catalog.run(example("schema-tables-columns")))
    assert report.problems == []
    assert types(catalog) == {"Schema": 1, "Table": 2, "Column": 3}
    assert relations(catalog) == RELATIONS
    assert changes(ok(catalog.run(example("mappings-for-assets")))) == {"Mapping": {"added": 6}}


def test_implicit_mappings_then_a_rename(catalog):
    report = ok(catalog.run(example("assets-with-implicit-mappings")))
    assert changes(report) == CONTAINERS | {"Asset": {"added": 6}, "Mapping": {"added": 6}, "Relation": {"added": 5}}
    assert relations(catalog) == RELATIONS
    before = catalog.show(**DOMAIN, asset="TAB_1_COLUMN_1")
    assert changes(ok(catalog.run(example("modify-asset-using-mapping")))) == {"Asset": {"updated": 1}}
    assert catalog.show(**DOMAIN, asset="TAB_1_COLUMN_1_NEW")["id"] == before["id"]


def test_attributes_and_tags(catalog):
    ok(catalog.run(example("multiple-attributes"), example("tags")))
    table = catalog.show(**DOMAIN, asset="DB_TABLE")
    assert (values(table, "Description"), values(table, "Profiling Information")) == (
        ["The Users table"],
        ["Please do"],
    )
    assert table["tags"] == ["TAG_1", "TAG_2"]


def test_responsibilities(catalog):
    ok(catalog.run(example("responsibilities")))
    fields = catalog.details(community="DBs Community")["fields"]
    assert fields["responsibilities.Business Steward"] == ["Data Custodians", "Workflow"]
    assert sum(field.startswith("responsibilities.") for field in fields) == 2
    assert catalog.details(**DOMAIN)["fields"]["responsibilities.Reviewer"] == ["Workflow"]


def test_multi_value_attribute_needs_its_type(catalog):
    assert codes(catalog.run(example("multivalue-attributes"))) == ["not-found"]
    ok(catalog.load_model(catalog.infer_model(example("multivalue-attributes"))))
    ok(catalog.run(example("multivalue-attributes")))
    assert catalog.show(**DOMAIN, asset="DB_TABLE")["attributes"] == {"indexes": [{"values": ["name", "surname"]}]}


def test_complex_relation(catalog):
    ok(catalog.run(example("precondition_for_complex_relations_creation"), example("complex-relations")))
    shown = catalog.show(external=("DB-Metadata-System", "FieldMapping12345678"))
    assert shown["complexRelationType"] == {"name": "Field Mapping"}
    assert [len(assets) for assets in shown["relations"].values()] == [2, 2, 1]


def test_tutorial(catalog):
    assert changes(ok(catalog.run(example("Demo1_ImportJson"))))["Relation"] == {"added": 1}
    report = catalog.run(example("Demo2_ImportJsonError"))
    assert [(problem.code, problem.command, problem.path) for problem in report.errors] == [
        ("not-found", 3, "/type/name")
    ]


@pytest.mark.parametrize("mapped", [False, True])
def test_removal_by_sync(catalog, mapped):
    ok(catalog.sync("demo", example("schema-tables-columns")))
    if mapped:
        ok(catalog.run(example("mappings-for-assets")))
    ok(catalog.sync("demo", example("schema-tables-columns-removal")))
    assert names(catalog) == ["SCHEMA_1", "TABLE_2", "TAB_2_COLUMN_1"]
    orphans = [mapping["externalEntityId"] for mapping in catalog.mappings(orphaned=True)]
    assert orphans == ["EXT_TABLE_1_COLUMN_1_ID", "EXT_TABLE_1_COLUMN_2_ID", "EXT_TABLE_1_ID"] * mapped
