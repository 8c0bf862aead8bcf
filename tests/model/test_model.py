import json

import pytest

from importer import Catalog
from tests.support import (
    BASE,
    EXAMPLES,
    HOME,
    asset,
    changes,
    codes,
    column,
    community,
    ok,
    pair,
    ref,
    show,
    values,
    write,
)

ID = "aaaaaaaa-0000-4000-8000-00000000000"
CUSTOM = {
    "assetTypes": [{"name": "Topic", "parent": "Stream"}, {"name": "Stream", "parent": "Table"}],
    "attributeTypes": [{"name": "Partitions", "kind": "numeric"}],
    "relationTypes": [{"source": "Topic", "role": "feeds", "corole": "is fed by", "target": "Table"}],
    "users": [{"id": f"{ID}1", "name": "svc"}],
}
USING_CUSTOM = [
    *BASE,
    asset("t"),
    asset("k", "Topic", attributes={"Partitions": [3]}, relations={"Topic:feeds:is fed by:Table:TARGET": [ref("t")]}),
    community("C", responsibilities={"Owner": [{"user": {"id": f"{ID}1"}}]}),
]


def entry(catalog, section, name):
    return next(item for item in catalog.dump_model()[section] if item.get("name") == name)


@pytest.mark.skipif(not EXAMPLES.is_dir(), reason="the shared facts are not beside the checkout")
def test_every_built_in_fact_is_shipped(lite):
    shipped = lite.dump_model()
    for section, items in json.loads((EXAMPLES.parent / "spec" / "operating-model.json").read_bytes()).items():
        assert len(shipped[section]) == len(items)
        for item in items:
            plain = {key: value for key, value in item.items() if key != "legs"}
            assert any(plain.items() <= other.items() for other in shipped[section]), item


def test_a_dump_loads_back_as_no_change_and_carries_the_export_elsewhere(new_url):
    catalog, copy = Catalog(new_url()), Catalog(new_url())
    assert ok(catalog.load_model(CUSTOM)).model["assetTypes"] == {"added": 2, "updated": 0}
    ok(catalog.run(USING_CUSTOM))
    report = ok(catalog.load_model(catalog.dump_model()))
    assert (report.model, changes(report)) == ({}, {})
    ok(copy.load_model(catalog.dump_model()))
    ok(copy.run(catalog.export()))
    assert (copy.dump_model(), list(copy.export())) == (catalog.dump_model(), list(catalog.export()))


def test_a_loaded_model_replaces_a_made_up_id_and_converts_stored_values(catalog):
    ok(catalog.sync("s", [*BASE, asset("a", attributes={"Latency": ["1.50"]})]))
    model = {
        "attributeTypes": [{"id": f"{ID}2", "name": "Latency", "kind": "numeric"}],
        "communities": [{"id": f"{ID}3", "name": "Data Governance Council"}],
    }
    ok(catalog.load_model(model))
    assert values(show(catalog, "a"), "Latency") == ["1.5"]
    assert changes(ok(catalog.run([asset("a", attributes={f"{ID}2": [1.5]})]))) == {}
    assert catalog.show(id=f"{ID}3")["identifier"] == {"name": "Data Governance Council"}
    ok(catalog.sync("s", [*BASE, asset("a")]))
    assert "attributes" not in show(catalog, "a")


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ({"attributeTypes": [{"name": "Note", "kind": "numeric"}]}, '"t" has a value that this model refuses'),
        ({"assetTypes": [{"name": "Database View", "parent": "Schema"}]}, "would no longer fit"),
        ({"assetTypes": [{"name": "Table", "id": f"{ID}4"}]}, "already has the id"),
        ({"assetTypes": [{"name": "Table", "parent": "Database View"}]}, "its own supertype"),
        ({"assetTypes": [{"name": "X", "parent": "Tabel"}]}, 'did you mean "Table"'),
        ({"assettypes": []}, 'did you mean "assetTypes"'),
        (BASE, "neither a model file nor a REST listing"),
    ],
)
def test_a_model_that_does_not_fit_is_refused(lite, tmp_path, model, words):
    ok(lite.run([*BASE, asset("t", "Database View", attributes={"Note": ["text"]}), column("c", "t")]))
    before = lite.dump_model()
    [problem] = lite.load_model(write(tmp_path / "model.json", model)).errors
    assert words in problem.message
    assert (problem.file, lite.dump_model()) == (str(tmp_path / "model.json"), before)


def test_rest_listings(lite, tmp_path):
    table = {"id": "00000000-0000-0000-0000-000000031007", "name": "Table", "resourceType": "AssetType"}
    topic = {"id": f"{ID}5", "name": "Topic", "resourceType": "AssetType"}
    pages = [
        {
            "total": 1,
            "results": [
                {
                    "id": f"{ID}6",
                    "resourceType": "RelationType",
                    "sourceType": topic,
                    "targetType": table,
                    "role": "feeds",
                    "coRole": "is fed by",
                }
            ],
        },
        {
            "total": 2,
            "results": [topic | {"parent": table}, {"id": f"{ID}1", "resourceType": "User", "userName": "svc"}],
        },
        [{"id": f"{ID}7", "resourceType": "NumericAttributeType", "name": "Partitions", "isInteger": True}],
        {
            "results": [
                {
                    "id": f"{ID}8",
                    "resourceType": "Domain",
                    "name": "D",
                    "type": {"id": f"{ID}9", "name": "Streams"},
                    "community": {"id": f"{ID}a", "name": "C"},
                }
            ]
        },
    ]
    ok(lite.load_model(*(write(tmp_path / f"{n}.json", page) for n, page in enumerate(pages))))
    assert lite.show(id=f"{ID}8")["identifier"] == HOME
    ok(lite.run(USING_CUSTOM))
    assert entry(lite, "attributeTypes", "Partitions") == {
        "id": f"{ID}7",
        "name": "Partitions",
        "kind": "numeric",
        "isInteger": True,
    }


def test_an_inferred_model_makes_its_files_import(catalog):
    fact = {
        "resourceType": "Complex Relation",
        "complexRelationType": {"name": "Lineage"},
        "relations": {f"{ID}b": [ref("t")], "to": [ref("k")]},
    }
    file = [*USING_CUSTOM, fact, asset("t", relations={f"{ID}c:TARGET": [ref("k")], "TopicMirrors:SOURCE": [ref("k")]})]
    model = catalog.infer_model(file)
    assert model["attributeTypes"] == [{"name": "Partitions", "kind": "numeric"}]
    ok(catalog.validate(file, model=model))
    assert not catalog.validate(file).ok
    ok(catalog.load_model(model))
    assert changes(ok(catalog.run(file)))["Relation"] == {"added": 3}
    assert catalog.infer_model(file) == {}


def test_assume_existing_lists_what_a_file_requires_and_checks_the_rest(lite):
    update = {"resourceType": "Asset", "identifier": pair("1"), "tags": ["t"]}
    file = [
        column("c", "t"),
        asset("k", "Topic"),
        update,
        community("Q", parent={"name": "P"}),
        community("P", parent={"name": "C"}),
    ]
    report = ok(lite.validate(file, assume_existing=True))
    assert [(item["resourceType"], item["identifier"]) for item in report.requires] == [
        ("Asset Type", {"name": "Topic"}),
        ("Community", {"name": "C"}),
        ("Domain", HOME),
        ("Asset", pair("1")),
        ("Asset", ref("t")),
    ]
    assert changes(report) == {"Community": {"added": 2}, "Asset": {"added": 2}, "Relation": {"added": 1}}
    assert codes(lite.validate([column("c", "t", attributes={"Mean": ["x"]})], assume_existing=True)) == ["bad-value"]


def test_a_model_places_a_built_in_domain_and_creates_its_namesake(lite):
    terms = {"name": "New Business Terms", "type": "Glossary"}
    placed = terms | {"id": "00000000-0000-0000-0000-000000006013", "community": "Schemas"}
    ok(lite.load_model({"communities": [{"name": "C"}], "domains": [terms | {"community": "C"}, placed]}))
    ids = [lite.show(community=name, domain=terms["name"])["id"] for name in ("Schemas", "C")]
    assert ids[0] == placed["id"] != ids[1]
