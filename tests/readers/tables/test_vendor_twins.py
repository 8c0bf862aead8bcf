"""Collibra's example tables give the catalog that their JSON twins do."""

import pytest

from importer import Table
from tests.readers.tables.support import contents
from tests.support import EXAMPLES, changes, names, needs_examples, ok, relations

pytestmark = [needs_examples, pytest.mark.parametrize("suffix", [".csv", ".xlsx"])]

NEEDS = {
    "mappings-for-assets": "schema-tables-columns.json",
    "modify-asset-using-mapping": "assets-with-implicit-mappings.json",
    "complex-relations": "precondition_for_complex_relations_creation.json",
}
SAME = [*NEEDS, "assets-with-implicit-mappings", "multiple-attributes", "tags", "schema-tables-columns"]


def example(name):
    [path] = (EXAMPLES / "collibra").glob(f"*/{name}")
    return path


def twins(new, name, suffix, *, template=True):
    """The catalogs that the JSON file and the table give, and the table's report."""
    table = Table(example(name + suffix), template=example(f"{name}-template.json") if template else None)
    catalogs = new(), new()
    for catalog, source in zip(catalogs, (example(f"{name}.json"), table), strict=True):
        if name == "multivalue-attributes":
            ok(catalog.load_model(catalog.infer_model(example(f"{name}.json"))))
        report = ok(catalog.run(*[example(NEEDS[name])] if name in NEEDS else [], source))
    return *catalogs, report


@pytest.mark.parametrize("name", [*SAME, "schema-tables-columns-removal"])
def test_with_its_template(new, name, suffix):
    from_json, from_table, report = twins(new, name, suffix)
    assert contents(from_table) == contents(from_json)
    # That template has {1} and {2} for ${1} and ${2}.
    assert [warning.code for warning in report.warnings] == ["portability"] * (name == "complex-relations")


@pytest.mark.parametrize("name", ["schema-tables-columns", "assets-with-implicit-mappings", "complex-relations"])
def test_with_no_template(new, name, suffix):
    from_json, from_table, _ = twins(new, name, suffix, template=False)
    assert contents(from_table) == contents(from_json)


def test_only_the_json_of_the_multi_value_example_has_a_mapping(new, suffix):
    from_json, from_table, _ = twins(new, "multivalue-attributes", suffix)
    *shared, mapping = contents(from_json)
    assert (contents(from_table), mapping["resourceType"]) == (shared, "Mapping")


def test_only_the_workbook_of_the_responsibilities_example_has_three_assets(new, suffix):
    from_json, from_table, _ = twins(new, "responsibilities", suffix)
    extra = [command for command in contents(from_table) if command not in contents(from_json)]
    assert [command["identifier"]["name"] for command in extra] == ["DB_COLUMN", "DB_TABLE"] * (suffix == ".xlsx")
    assert [command for command in contents(from_table) if command not in extra] == contents(from_json)


def test_tutorial_with_and_without_its_template(new, suffix):
    [file] = (EXAMPLES / "collibra" / "tutorial").glob(f"*{suffix}")
    number = file.name[4]
    for template in (example("Demo_Template.json"), None):
        catalog = new()
        ok(catalog.run(example("Demo1_ImportJson.json")))
        report = ok(catalog.run(Table(file, template=template)))
        assert changes(report) == {"Asset": {"added": 2}, "Relation": {"added": 1}}
        assert (f"ImportDemoAsset{number}", f"IDA{number}") in relations(catalog)


def test_removal_by_sync(lite, suffix):
    for name in ("schema-tables-columns", "schema-tables-columns-removal"):
        ok(lite.sync("demo", Table(example(name + suffix), template=example(f"{name}-template.json"))))
    assert names(lite) == ["SCHEMA_1", "TABLE_2", "TAB_2_COLUMN_1"]
