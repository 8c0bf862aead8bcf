from itertools import permutations

import pytest

from tests.support import (
    BASE,
    HOME,
    PART_OF,
    asset,
    changes,
    codes,
    community,
    domain,
    external,
    names,
    ok,
    pair,
    ref,
    show,
    values,
)

ID = "0b9f1c5e-1111-4222-8333-444455556666"


def test_absent_and_null_fields_keep_what_is_stored(catalog):
    ok(catalog.run([*BASE, asset("a", status={"name": "Accepted"}, displayName="A", tags=["t"])]))
    assert changes(ok(catalog.run([asset("a")], [asset("a", None, status=None, tags=None, attributes=None)]))) == {}
    shown = show(catalog, "a")
    assert (shown["status"], shown["displayName"], shown["tags"]) == ({"name": "Accepted"}, "A", ["t"])


def test_defaults_apply_on_creation_only(catalog):
    ok(catalog.run([*BASE, external("1", "a")], [external("1", "b")]))
    assert (show(catalog, "b")["displayName"], show(catalog, "b")["status"]) == ("a", {"name": "Candidate"})


def test_an_empty_list_removes_the_last_tag(catalog):
    ok(catalog.run([*BASE, asset("a", tags=["t"])]))
    assert changes(ok(catalog.run([asset("a", tags=[])]))) == {"Asset": {"updated": 1}}
    assert "tags" not in show(catalog, "a")


@pytest.mark.parametrize("blanks", [[""], [{}], [None], [{"value": ""}], [{"value": None}, {"values": [""]}]])
def test_a_list_of_blanks_states_nothing(lite, blanks):
    ok(lite.run([*BASE, asset("a", attributes={"Area": ["kept"]})]))
    report = ok(lite.run([asset("a", attributes={"Area": blanks}, tags=["", None], relations={PART_OF: [{}]})]))
    assert changes(report) == {}
    assert [(problem.code, problem.path) for problem in report.warnings] == [("portability", "/attributes/Area")]


def test_a_listed_attribute_replaces_its_own_values_or_adds_to_them(catalog):
    ok(catalog.run([*BASE, asset("a", attributes={"Note": ["1", "2"], "Definition": ["d"]})]))
    ok(catalog.run([asset("a", attributes={"Note": ["3"]})]))
    ok(catalog.run([asset("a", attributes={"Note": ["4"], "Definition": []})], attributes="add"))
    assert (values(show(catalog, "a"), "Note"), values(show(catalog, "a"), "Definition")) == (["3", "4"], ["d"])


def test_a_listed_role_replaces_its_owners(catalog):
    admin, users = {"user": {"userName": "Admin"}}, {"userGroup": {"name": "Users"}}
    ok(catalog.run([community("C", responsibilities={"Owner": [admin], "Steward": [admin], "Reviewer": [admin]})]))
    ok(catalog.run([community("C", responsibilities={"Owner": [users], "Reviewer": []})]))
    assert catalog.details(community="C")["fields"] == {
        "name": "C",
        "responsibilities.Business Steward": ["Admin"],
        "responsibilities.Owner": ["Users"],
    }


def test_names_are_never_joined_into_a_key(catalog):
    ok(catalog.run([community("C"), domain("a.b"), domain("a"), asset("c", domain="a.b"), asset("b.c", domain="a")]))
    assert show(catalog, "c", "a.b")["id"] != show(catalog, "b.c", "a")["id"]
    assert sorted(names(catalog)) == ["b.c", "c"]


def test_names_are_case_sensitive_and_untrimmed(catalog):
    ok(catalog.run([*BASE, asset("a"), asset("A"), asset("a ")]))
    assert names(catalog) == ["A", "a", "a "]


def test_nested_new_communities_work_in_any_order(catalog):
    for n, order in enumerate(permutations(range(4))):
        chain = [community(f"{n}.0")] + [community(f"{n}.{i}", parent={"name": f"{n}.{i - 1}"}) for i in (1, 2)]
        chain.append(domain("D", f"{n}.2"))
        assert changes(ok(catalog.run([chain[i] for i in order]))) == {
            "Community": {"added": 3},
            "Domain": {"added": 1},
        }
    assert catalog.show(community="23.2")["parent"] == {"name": "23.1"}


def test_a_community_cannot_become_its_own_ancestor(catalog):
    def under(name, parent):
        return community(name, parent={"name": parent})

    for file in ([under("A", "A")], [under("A", "B"), under("B", "A"), domain("D", "A")]):
        [problem] = catalog.run(file).errors
        assert (problem.code, problem.count) == ("conflict", len(file))
        assert "own ancestor" in problem.message
    ok(catalog.run([community("A"), under("B", "A"), under("C", "B"), community("R")]))
    assert codes(catalog.run([under("A", "C")])) == ["conflict"]
    ok(catalog.run([under("A", "C"), under("C", "R")]))


def test_long_cyrillic_names_work_and_stay_apart(catalog):
    from random import Random

    stem = "".join(Random(1).choices("абвгдежзиклмнопрстуфхцчшщэюя", k=1999))  # too varied to compress
    file = [*BASE, asset(stem + "я"), asset(stem + "ю")]
    assert changes(ok(catalog.run(file)))["Asset"] == {"added": 2}
    assert changes(ok(catalog.run(file))) == {}
    assert show(catalog, stem + "я")["displayName"] == stem + "я"
    assert codes(catalog.run([asset(stem + "яя")])) == ["limit"]


def test_a_rename_by_pair_keeps_the_id_and_a_hand_added_attribute(catalog):
    ok(catalog.run([*BASE, external("1", "old")], [asset("old", attributes={"Note": ["mine"]})]))
    id = show(catalog, "old")["id"]
    assert changes(ok(catalog.run([external("1", "new")]))) == {"Asset": {"updated": 1}}
    assert (show(catalog, "new")["id"], values(show(catalog, "new"), "Note")) == (id, ["mine"])


@pytest.mark.parametrize("new_names", ["bac", "bca", "bcd", "zab"])
def test_names_can_swap_rotate_and_chain(catalog, new_names):
    ok(catalog.run([*BASE, *(external(name) for name in "abc")]))
    ids = [show(catalog, name)["id"] for name in "abc"]
    ok(catalog.run([external(old, new) for old, new in zip("abc", new_names, strict=True)]))
    assert [show(catalog, name)["id"] for name in new_names] == ids


def test_a_name_that_stays_taken_is_a_conflict(catalog):
    ok(catalog.run([*BASE, external("a"), external("b")]))
    [problem] = catalog.run([external("a", "b")]).errors
    assert (problem.code, problem.path) == ("conflict", "/name")


@pytest.mark.parametrize("change", [{"name": "b"}, {"domain": {"name": "E", "community": {"name": "C"}}}])
def test_what_identifies_a_resource_cannot_change(lite, change):
    ok(lite.run([*BASE, domain("E"), asset("a") | {"name": "a", "domain": HOME}]))
    [problem] = lite.run([asset("a") | change]).errors
    assert problem.code == "conflict"
    assert "identify it by id or external pair" in problem.message


def test_an_unknown_id_creates_and_then_moves(catalog):
    by_id = {"resourceType": "Asset", "identifier": {"id": ID.upper()}}
    assert '"name", "domain" and "type"' in catalog.run([by_id]).errors[0].message
    ok(catalog.run([*BASE, domain("E"), by_id | ref("a") | {"type": {"name": "Table"}}]))
    ok(catalog.run([by_id | {"domain": {"name": "E"}}]))
    assert show(catalog, "a", "E")["id"] == ID


def test_several_forms_must_agree(lite):
    ok(lite.run([*BASE, external("1", "a"), asset("b")]))
    agreeing = ok(lite.run([{"resourceType": "Asset", "identifier": pair("1") | ref("a"), "tags": ["t"]}]))
    assert [problem.code for problem in agreeing.warnings] == ["portability"]
    assert codes(lite.run([{"resourceType": "Asset", "identifier": pair("1") | ref("b")}])) == ["conflict"]
    assert codes(lite.run([{"resourceType": "Domain", "identifier": pair("1")}])) == ["conflict"]


def test_a_domain_without_its_community_must_be_the_only_one(catalog):
    bare = {"resourceType": "Asset", "identifier": {"name": "a", "domain": {"name": "D"}}, "type": {"name": "Table"}}
    ok(catalog.run([bare, *BASE]))
    [problem] = catalog.run([community("K"), domain("D", "K"), bare]).errors
    assert problem.code == "ambiguous"
    assert '"C" and "K"' in problem.message


def test_repeats_pool_their_lists_and_the_last_single_value_wins(catalog):
    ok(catalog.run([*BASE, asset("a", tags=["old"])]))
    first = asset("a", tags=["x"], attributes={"Note": ["1"]}, displayName="one")
    last = asset("a", tags=["y", "x"], attributes={"Note": ["2"]}, displayName="two")
    report = ok(catalog.run([first, asset("b"), last]))
    shown = show(catalog, "a")
    assert (shown["tags"], values(shown, "Note"), shown["displayName"]) == (["x", "y"], ["1", "2"], "two")
    assert sorted(problem.code for problem in report.warnings) == ["portability", "repeat"]
    assert changes(ok(catalog.run([first, asset("b"), last]))) == {}


def test_a_command_that_waited_does_not_overrule_a_later_one(catalog):
    early, late = asset("a", status={"name": "Rejected"}, tags=["x"]), asset("a", status={"name": "Accepted"})
    ok(catalog.run([early, *BASE, late]))
    assert (show(catalog, "a")["status"], show(catalog, "a")["tags"]) == ({"name": "Accepted"}, ["x"])


def test_files_do_not_pool(catalog):
    ok(catalog.run([*BASE, asset("a", tags=["x"])], [asset("a", tags=["y"])]))
    assert show(catalog, "a")["tags"] == ["y"]


def test_update_never_creates(catalog):
    ok(catalog.run([*BASE, asset("orders")]))
    [problem] = catalog.run([asset("order", syncAction="UPDATE")]).errors
    assert problem.code == "not-found"
    assert 'did you mean "orders"? UPDATE never creates' in problem.message
    assert changes(ok(catalog.run([asset("orders", syncAction="UPDATE", tags=["t"])]))) == {"Asset": {"updated": 1}}
