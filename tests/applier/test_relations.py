import pytest

from tests.support import (
    BASE,
    PART_OF,
    asset,
    changes,
    codes,
    column,
    ok,
    pair,
    ref,
    relations,
    remove,
)

SOURCE, TARGET, SPEC = (f"00000000-0000-0000-0000-0000000070{n}" for n in (88, 89, 90))
ASSETS = [*BASE, *(asset(name, "Column") for name in "abc"), asset("spec", "Mapping Specification")]


def table(name, *columns):
    return asset(name, relations={f"{PART_OF}:SOURCE": [ref(column) for column in columns]})


def field_mapping(sources, identifier=None, **fields):
    legs = {SOURCE: [ref(name) for name in sources], TARGET: [ref("c")], SPEC: [ref("spec")]}
    body = {"complexRelationType": {"name": "Field Mapping"}, "relations": legs}
    return {"resourceType": "Complex Relation", "identifier": identifier, **body, **fields}


@pytest.mark.parametrize(
    "key",
    [
        f"{PART_OF}:TARGET",
        PART_OF,
        "ColumnIsPartOfTable:TARGET",
        "PUBLIC_ID:ColumnIsPartOfTable:TARGET",
        "PUBLIC_ID:ColumnIsPartOfTable",
        "Column:is part of:contains:Table:TARGET",
        "column:Is Part Of:contains:table",
    ],
)
def test_every_key_form(lite, key):
    target = ref("t") | {"type": {"name": "Table"}}
    ok(lite.run([*BASE, asset("c", "Column", relations={key: [target]}), asset("t")]))
    assert relations(lite) == [("c", "t")]


def test_a_key_without_direction_is_worked_out_or_refused(lite):
    ok(lite.run([*BASE, asset("c", "Column"), asset("t", relations={PART_OF: [ref("c")]})]))
    assert relations(lite) == [("c", "t")]
    assert codes(lite.run([asset("t", relations={"00000000-0000-0000-0000-000000007004": [ref("c")]})])) == [
        "ambiguous"
    ]


def test_replacing_keeps_what_the_other_end_states(catalog):
    ok(catalog.run([*BASE, table("t", "a", "b"), *(asset(name, "Column") for name in "abc")]))
    report = ok(catalog.run([column("c", "t"), table("t", "a"), column("a", "t")]))
    assert relations(catalog) == [("a", "t"), ("c", "t")]
    assert changes(report) == {"Relation": {"added": 1, "removed": 1}}
    ok(catalog.run([table("t", "b")], relations="add"))
    assert len(relations(catalog)) == 3
    ok(catalog.run([table("t")]))
    assert relations(catalog) == []


def test_a_relation_dropped_and_stated_again_is_no_change(catalog):
    ok(catalog.run([*BASE, asset("t"), column("a", "t")]))
    report = ok(catalog.run([table("t")], [column("a", "t")]))
    assert report.summary["Relation"] == {"added": 0, "updated": 0, "removed": 0, "unchanged": 1}


def test_ends_must_fit_and_a_reversal_is_named(lite):
    [problem] = lite.run(
        [*BASE, asset("c", "Column"), asset("t", relations={f"{PART_OF}:TARGET": [{}, ref("c")]})]
    ).errors
    assert (problem.code, problem.path) == ("bad-value", f"/relations/{PART_OF}:TARGET/1")
    assert "fits reversed" in problem.message
    ok(lite.run([*BASE, asset("view", "Database View"), column("c", "view")]))


def test_a_new_type_must_fit_the_relations_that_stay(catalog):
    ok(catalog.run([*BASE, asset("t"), column("c", "t")]))
    assert codes(catalog.run([asset("t", "Schema")])) == ["conflict"]
    ok(catalog.run([table("t") | {"type": {"name": "Schema"}}]))


def test_a_complex_relation_without_identifier_is_its_type_and_exact_legs(catalog):
    file = [field_mapping("a"), field_mapping("ab", attributes={"Description": ["both"]}), *ASSETS]
    assert changes(ok(catalog.run(file)))["Complex Relation"] == {"added": 2}
    assert changes(ok(catalog.run(file))) == {}
    assert changes(ok(catalog.run([field_mapping("a", syncAction="REMOVE")]))) == {"Complex Relation": {"removed": 1}}


def test_legs_in_an_identifier_match_by_subset(catalog):
    by_spec = {
        "resourceType": "Complex Relation",
        "identifier": {"relations": {"mapping specification": [ref("spec")]}},
    }
    ok(catalog.run([*ASSETS, field_mapping("a", pair("1"))]))
    assert changes(ok(catalog.run([by_spec | {"relations": {SOURCE: [ref("b")]}}]))) == {
        "Complex Relation": {"updated": 1}
    }
    assert catalog.show(external=("S", "1"))["relations"][f"{SOURCE}:TARGET"] == [ref("b")]
    assert codes(catalog.run([field_mapping("a", pair("2")), by_spec])) == ["ambiguous"]


@pytest.mark.parametrize(
    ("legs", "words"),
    [
        ({SOURCE: []}, "at least 1"),
        ({SOURCE: [ref("spec")]}, "takes a Data Element"),
        ({SPEC: [ref("spec"), ref("s2")]}, "at most 1"),
    ],
)
def test_legs_follow_their_type(lite, legs, words):
    command = field_mapping("a", pair("1"))
    command["relations"] |= legs
    [problem] = lite.run([*ASSETS, asset("s2", "Mapping Specification"), command]).errors
    assert words in problem.message


def test_a_complex_relation_goes_when_it_is_left_short_of_a_leg(catalog):
    ok(catalog.run([*ASSETS, field_mapping("ab", pair("1"))]))
    assert changes(ok(catalog.run([remove(asset("a"))]))) == {
        "Asset": {"removed": 1},
        "Complex Relation": {"updated": 1},
    }
    assert changes(ok(catalog.run([remove(asset("b"))])))["Complex Relation"] == {"removed": 1}
    assert [mapping["dgcId"] for mapping in catalog.mappings()] == [None]
