from tests.support import BASE, asset, changes, codes, column, community, external, mapping, ok, pair, ref, remove


def test_removals_come_last_contents_first(catalog):
    ok(catalog.run([*BASE, asset("t"), column("c", "t")]))
    report = ok(catalog.run([remove(command) for command in (*BASE, asset("t"), asset("c"))]))
    assert changes(report) == {
        kind: {"removed": n} for kind, n in [("Community", 1), ("Domain", 1), ("Asset", 2), ("Relation", 1)]
    }
    assert list(catalog.export()) == []


def test_removing_what_is_absent_is_no_change(lite):
    assert (
        changes(ok(lite.run([remove(c) for c in (*BASE, asset("a"), external("1"), mapping({"asset": ref("a")}))])))
        == {}
    )


def test_a_dropped_pair_does_not_remove_the_entity_that_has_its_name_now(lite):
    ok(lite.run([*BASE, external("new", "a")]))
    assert (
        changes(ok(lite.run([{"resourceType": "Asset", "identifier": pair("old") | ref("a"), "syncAction": "REMOVE"}])))
        == {}
    )


def test_stating_and_removing_is_a_conflict_whatever_the_forms(lite):
    assert codes(lite.run([*BASE, remove(asset("a")), external("1", "a")])) == ["conflict"]


def test_a_container_with_contents_is_not_empty(catalog):
    ok(catalog.run([*BASE, asset("a")]))
    assert codes(catalog.run([remove(command) for command in BASE])) == ["not-empty", "not-empty"]
    assert codes(catalog.delete(community="C", domain="D")) == ["not-empty"]
    assert changes(ok(catalog.delete(community="C", domain="D", recursive=True))) == {
        "Domain": {"removed": 1},
        "Asset": {"removed": 1},
    }


def test_built_ins_stay(lite):
    assert codes(lite.run([remove(community("AI Governance"))])) == ["conflict"]
    ok(lite.run([community("C"), community("AI Governance", parent={"name": "C"})]))
    assert codes(lite.delete(community="C", recursive=True)) == ["conflict"]


def test_delete_names_a_typo(lite):
    ok(lite.run([community("Finance")]))
    assert 'did you mean "Finance"' in lite.delete(community="Finanse").errors[0].message


def test_an_unknown_id_does_not_remove_the_asset_that_has_its_name(lite):
    ok(lite.run([*BASE, asset("a")]))
    identifier = {"id": "0b9f1c5e-1111-4222-8333-444455556666"} | ref("a")
    assert changes(ok(lite.run([{"resourceType": "Asset", "identifier": identifier, "syncAction": "REMOVE"}]))) == {}
