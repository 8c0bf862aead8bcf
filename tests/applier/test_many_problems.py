"""The first problems are listed, and the others are counted. Here the limit is 30, and 20 entries fit in memory."""

import json
import random

import pytest

from importer import Catalog, spool
from importer.model.entry import user_id
from importer.model.model import Model
from importer.readers.json_file import JsonFile
from importer.readers.origin import Origin
from importer.report import ledger
from importer.report.markdown import as_markdown
from importer.report.problem import Problem
from importer.service.jobs.results import explain
from tests.support import BASE, asset, column, domain, names, write


@pytest.fixture
def few(monkeypatch):
    monkeypatch.setattr(ledger, "MOST_LISTED", 30)
    monkeypatch.setattr(spool, "CHUNK_ITEMS", 20)


def bad_value(n):
    return asset(f"a{n}", attributes={"Row Count": [{"value": f"x{n}"}]})


def mixed(seed):
    """Mistakes that are found early and late, some of which block other commands."""
    chance, commands = random.Random(seed), list(BASE)
    for n in range(300):
        commands += chance.choice(
            [
                [asset(f"a{n}")],
                [bad_value(n)],
                [asset(f"a{n}", domain=f"lost{chance.randrange(60)}")],
                [column(f"a{n}", f"a{chance.randrange(300)}")],
                [domain(f"d{n}", f"lost{n}"), asset(f"a{n}", domain=f"d{n}")],
            ]
        )
    return commands


def numbers(text):
    spans = [list(map(int, span.split("-"))) for span in text.split(",")]
    return [number for span in spans for number in range(span[0], span[-1] + 1)]


@pytest.mark.parametrize("seed", range(2))
def test_the_limit_changes_only_what_is_listed(tmp_path, request, seed):
    file = write(tmp_path / "a.json", mixed(seed))
    unlimited, limited = Catalog(tmp_path / "all.db"), Catalog(tmp_path / "few.db")
    whole = unlimited.run(file, continue_on_error=True)
    request.getfixturevalue("few")
    short = limited.run(file, continue_on_error=True)

    assert (short.result, short.summary, names(limited)) == ("partial", whole.summary, names(unlimited))
    assert short.errors[:30] == whole.errors[:30]
    assert len(short.errors) < 60 < short.error_count == len(whole.errors) == limited.jobs()[0]["errors"]
    for code in {error.code for error in whole.errors}:
        totals = [sum(one.count for one in report.errors if one.code == code) for report in (short, whole)]
        assert totals[0] == totals[1]
    failed = sorted(number for error in whole.errors for number in error.blamed)
    [skipped] = short.skipped
    assert numbers(skipped["commands"]) == failed
    assert limited.job("last", changes=False).to_dict() == json.loads(json.dumps(short.to_dict()))
    assert f"Errors ({short.error_count})" in as_markdown(short, "Done")

    (errors, counts), (_, all_counts) = (
        explain(one.errors, [JsonFile(Origin.of_path(file))], Model()) for one in (short, whole)
    )
    assert sorted({number for error in errors for number in error["command"]["indices"]}) == failed
    assert counts == all_counts


def test_a_flood_hides_no_other_mistake(lite, few, tmp_path):
    file = tmp_path / "a.json"
    file.write_text(json.dumps([*BASE, *map(bad_value, range(100))])[:-1])
    *_, truncated, rest = lite.run(file).errors
    assert truncated.code == "syntax"
    assert str(rest) == "error: and 69 more of this kind, not listed [bad-value]"


def test_warnings_take_no_errors_place(few):
    problems = [Problem("w", "", "warning") for _ in range(100)] + [Problem("e", "") for _ in range(40)]
    short = ledger.shortened(problems)
    assert short[:60] == problems[:30] + problems[100:130]
    assert [(one.code, one.unlisted) for one in short[60:]] == [("w", 70), ("e", 10)]
    assert ledger.shortened(short) == short


def test_what_a_folder_and_its_tables_skip(lite, few, tmp_path):
    (folder := tmp_path / "in").mkdir()
    write(folder / "a.json", [*BASE, *map(bad_value, range(50))])
    rows = [f"t{n},Table,D,C,{n if n == 4 else f'x{n}'}" for n in range(50)]
    (folder / "b.csv").write_text("\n".join(["Name,Asset Type,Domain,Community,Row Count", *rows]))
    report = lite.run(folder, continue_on_error=True)
    assert [(one["commands"], one.get("rows")) for one in report.skipped] == [("3-52", None), ("1-4,6-50", "2-5,7-51")]
    assert (names(lite), report.error_count) == (["t4"], 99)


def test_a_missing_column_stays_one_mistake(lite, few, tmp_path):
    lite.run(BASE)
    (file := tmp_path / "a.csv").write_text("\n".join(["Name,Domain,Community", *(f"t{n},D,C" for n in range(100))]))
    [error] = lite.run(file).errors
    assert (error.count, "also rows 3-101" in error.message) == (100, True)


def test_an_actor_is_found_behind_the_limit(lite, few):
    owned = (
        asset(name, responsibilities={"Owner": [{"user": {"id": user_id(name)}}]})
        for name in [*map(str, range(90)), "me"]
    )
    assert lite.acting_as("me").run([*BASE, *owned], continue_on_error=True).error_count == 90
    assert names(lite) == ["me"]
