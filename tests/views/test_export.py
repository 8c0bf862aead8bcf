from importer import Catalog
from tests.support import (
    BASE,
    FIXTURES,
    asset,
    changes,
    community,
    names,
    ok,
)

SCHEMAS = {"id": "00000000-0000-0000-0001-000100000002"}


def test_the_export_is_sorted_and_the_same_on_every_database(catalog, tmp_path):
    other = Catalog(tmp_path / "other.db")
    file = [*BASE, *(asset(name, tags=["b", "B", "é"]) for name in ("b", "B", "é", "z", "😀", "_", "\uffee"))]
    ok(catalog.run(file))
    ok(other.run(reversed(file)))
    assert names(catalog) == ["B", "_", "b", "z", "é", "\uffee", "😀"]
    assert list(catalog.export()) == list(other.export())


def test_built_ins_are_exported_only_once_touched(new_url):
    catalog, copy = Catalog(new_url()), Catalog(new_url())
    term = {
        "resourceType": "Asset",
        "identifier": {"name": "a", "domain": {"name": "New Business Terms"}},
        "type": {"name": "Acronym"},
    }
    ok(catalog.run([term]))
    assert [command["identifier"] for command in catalog.export()] == [
        {"name": "a", "domain": {"id": "00000000-0000-0000-0000-000000006013"}}
    ]
    renamed = {"resourceType": "Community", "identifier": SCHEMAS, "name": "Z", "parent": {"name": "C"}}
    moved = {
        "resourceType": "Domain",
        "identifier": {"id": "00000000-0000-0000-0000-000000006014"},
        "community": {"name": "Schemas"},
    }
    ok(catalog.run([community("C"), renamed], [community("Schemas"), moved]))
    ok(copy.run(catalog.export()))
    assert list(copy.export()) == list(catalog.export())
    assert copy.show(**SCHEMAS)["identifier"] == {"name": "Z"}


def test_one_community_with_those_above_it(new_url):
    catalog, copy = Catalog(new_url()), Catalog(new_url())
    ok(catalog.run(FIXTURES / "glossary.json", FIXTURES / "warehouse.json"))
    ok(copy.run(catalog.export("Sales")))
    assert (names(copy, "Community"), names(copy)) == (
        ["Nordlicht Retail", "Sales"],
        ["AOV", "Average Order Value", "Customer"],
    )
    assert changes(ok(copy.run(catalog.export("Data Platform"))))["Complex Relation"] == {"added": 1}
    assert list(copy.export()) == list(catalog.export())
