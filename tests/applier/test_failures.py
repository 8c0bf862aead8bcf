import pytest
import sqlalchemy

from importer import Catalog
from tests.support import (
    BASE,
    PART_OF,
    asset,
    changes,
    codes,
    column,
    community,
    domain,
    external,
    mapping,
    ok,
    pair,
    ref,
    remove,
    show,
    write,
)


def test_two_unrelated_typos_give_two_errors(catalog, tmp_path):
    path = write(tmp_path / "a.json", [*BASE, domain("Sales"), asset("a", "Tabel"), asset("b", domain="Sale")])
    report = catalog.run(path)
    lines = path.read_text().splitlines()
    assert [(p.command, lines[p.line - 1][p.column - 1 :].rstrip(",")) for p in report.errors] == [
        (4, '"Tabel"'),
        (5, '"Sale"'),
    ]
    assert [p.message.partition("; ")[2] for p in report.errors] == ['did you mean "Table"?', 'did you mean "Sales"?']
    assert (report.result, changes(report), list(catalog.export())) == ("failed", {}, [])


def test_every_mistake_of_one_command_is_reported(lite):
    command = column("c", "missing", tagz=[], attributes={"Row Count": ["many"]}, status={"name": "Fine"})
    assert sorted(codes(lite.run([*BASE, command]))) == ["bad-value", "not-found", "not-found", "schema"]


def test_one_missing_domain_is_one_problem_with_a_count(lite):
    [problem] = lite.run([community("C"), asset("t"), *(column(str(n), "t") for n in range(4999))]).problems
    assert (problem.command, problem.count, problem.path) == (2, 5000, "/identifier/domain/name")
    assert "blocks 5,000 commands" in problem.message


@pytest.mark.parametrize("mistake", [{"type": {"name": "Nope"}}, {"descripton": "x"}])
def test_dependents_are_blamed_on_the_root_cause_across_files(lite, mistake):
    first = [column("c", "t"), community("C"), domain("D") | mistake, external("1", "t")]
    [problem] = lite.run(first, [mapping(pair("x", "T"), asset=pair("1"))]).errors
    assert (problem.command, problem.count) == (3, 4)


def test_continue_on_error_skips_whole_commands_and_their_dependents(catalog):
    ok(catalog.run([*BASE, asset("old", "Column", tags=["kept"])]))
    uses = "00000000-0000-0000-0000-000000007004:TARGET"
    file = [
        column("old", "missing", tags=["lost"]),
        column("new", "missing"),
        asset("user", relations={uses: [ref("new")]}),
        mapping(pair("1"), asset=ref("user")),
        asset("fine", relations={uses: [ref("old")]}),
    ]
    report = catalog.run(file, continue_on_error=True)
    assert (report.result, report.exit_code, [p.count for p in report.errors]) == ("partial", 1, [4])
    assert changes(report) == {"Asset": {"added": 1}, "Relation": {"added": 1}}
    assert show(catalog, "old")["tags"] == ["kept"]


def count_passes(tmp_path, before, file):
    stages = []
    catalog = Catalog(tmp_path / "chain.db", on_progress=lambda progress: stages.append(progress.stage))
    ok(catalog.run([*BASE, *before]))
    [problem] = catalog.run(file, continue_on_error=True).errors
    assert problem.count == len(file)
    return 1 + stages.count("again without the commands that failed")


def test_a_chain_of_failing_relations_takes_two_passes(tmp_path):
    uses = "00000000-0000-0000-0000-000000007004:TARGET"
    assert count_passes(tmp_path, [], [asset(str(n), relations={uses: [ref(str(n + 1))]}) for n in range(50)]) == 2


@pytest.mark.parametrize("step", [1, -1])
def test_a_chain_of_blocked_renames_takes_two_passes(tmp_path, step):
    before = [external(str(n)) for n in range(51)]
    assert count_passes(tmp_path, before, [external(str(n), str(n + 1)) for n in range(50)][::step]) == 2


def test_a_truncated_file_is_never_applied_in_part(catalog, tmp_path):
    path = write(tmp_path / "a.json", [*BASE, asset("a"), asset("b")])
    path.write_text(path.read_text()[:-40])
    report = catalog.run([community("Other")], path, continue_on_error=True)
    assert (report.result, codes(report), list(catalog.export())) == ("failed", ["syntax"], [])


def test_queries_grow_with_chunks_and_not_with_commands(tmp_path, monkeypatch):
    from importer.store.sqlite import SQLite

    # Hashes that never collide, since a key that seems written by chance costs a look-up.
    hashes = {}
    monkeypatch.setattr("importer.store.written_keys.hash", lambda k: hashes.setdefault(k, len(hashes)), raising=False)

    def queries(count):
        catalog, seen = Catalog(tmp_path / f"{count}.db"), []
        legs = ["00000000-0000-0000-0000-000000007086", "00000000-0000-0000-0000-000000007087"]
        fact = {"resourceType": "Complex Relation", "complexRelationType": {"name": "Fact Type"}}
        files = [
            lambda n: asset(f"t{n}"),
            lambda n: column(f"c{n}", f"t{n}"),
            lambda n: external(f"e{n}", f"t{n}"),
            lambda n: external(f"e{n}", f"renamed{n}"),
            lambda n: mapping({"asset": ref(f"renamed{n}")}, externalEntityId=f"f{n}"),
            lambda n: fact | {"relations": {leg: [ref(f"c{n}")] for leg in legs}},
            lambda n: fact | {"relations": {leg: [ref(f"c{n}")] for leg in legs}, "attributes": {"Role": ["r"]}},
            lambda n: remove(asset(f"c{n}")),
        ]
        sqlalchemy.event.listen(catalog.database.dialect.engine, "before_cursor_execute", lambda *_: seen.append(1))
        with monkeypatch.context() as patch:
            patch.setattr(SQLite, "lookup", lambda *a, real=SQLite.lookup: seen.extend([1] * bool(a[-1])) or real(*a))
            ok(catalog.run(BASE, *([make(n) for n in range(count)] for make in files)))
        return len(seen)

    assert queries(300) == queries(30)


def test_one_slip_in_every_command_is_listed_and_then_counted(lite):
    report = lite.run([*BASE, *(asset(str(n), tagz=[]) for n in range(300))])
    assert [problem.count for problem in report.errors] == [1] * 19 + [281]


@pytest.mark.parametrize(("key", "words"), [(f"{PART_OF}:TARGT", 'not ":TARGT"'), ("is part of", "Column:is part of")])
def test_a_wrong_relation_key_says_how_to_write_it(lite, key, words):
    assert words in lite.run([*BASE, asset("a", relations={key: []})]).errors[0].message
