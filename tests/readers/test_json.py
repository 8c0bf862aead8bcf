import io
import json
import re
from random import Random

import pytest

from importer import Catalog, InputError
from importer.readers import json_scanner
from importer.readers.json_file import JsonFile
from importer.readers.origin import Origin
from tests.support import (
    BASE,
    FIXTURES,
    PART_OF,
    asset,
    changes,
    codes,
    column,
    ok,
    ref,
    relations,
    show,
    values,
    write,
)

HEAD = json.dumps(BASE)[:-1]


def escaped(text):
    return json.dumps(json.loads(text), indent=1)


def numbers_as_text(text):
    return re.sub(r'"value": (\d+|true|false)', lambda match: f'"value": "{match[1].title()}"', text)


SAVINGS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be without bom": lambda text: text.encode("utf-16-be"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "one line": lambda text: json.dumps(json.loads(text), separators=(",", ":"), ensure_ascii=False).encode(),
    "escaped accents": lambda text: escaped(text).encode(),
    "numbers as text": lambda text: numbers_as_text(text).encode(),
    "sorted keys": lambda text: json.dumps(json.loads(text), sort_keys=True).encode(),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_fixtures_saved_by_other_tools_give_the_same_result(lite, saving):
    paths = [FIXTURES / "glossary.json", FIXTURES / "warehouse.json"]
    saved = [SAVINGS[saving](path.read_text(encoding="utf-8")) for path in paths]
    assert saved != [path.read_bytes() for path in paths]
    assert changes(ok(lite.run(*map(io.BytesIO, saved))))["Asset"] == {"added": 13}
    assert changes(ok(lite.run(*paths))) == {}


@pytest.mark.parametrize(
    ("text", "code", "place", "words"),
    [
        ("", "syntax", (1, 1), "empty"),
        (" \n", "syntax", (2, 1), "empty"),
        ("Connecting...\n[]", "syntax", (1, 1), "text before the array"),
        ("[INFO] starting\n[]", "syntax", (1, 1), "text before the array"),
        ("[2026-01-01 10:00] starting\n[]", "syntax", (1, 1), "text before the array"),
        ('{"assets": []}', "syntax", (1, 1), 'under "assets"'),
        ('{"resourceType": "Asset"},\n{}', "syntax", (1, 1), "not in an array"),
        ("[]\n[]", "syntax", (2, 1), "after the array"),
        (HEAD + ",\n]", "syntax", (1, len(HEAD) + 1), "trailing comma"),
        ('[{"a": 1,\n}]', "syntax", (1, 9), "trailing comma"),
        ('[{"a": [1,]}]', "syntax", (1, 10), "trailing comma"),
        (HEAD + "\n{}]", "syntax", (2, 1), "expected a comma"),
        ("[{'a': 1}]", "syntax", (1, 3), "double quotes"),
        ('[{"a": "NaN", "b": NaN}]', "syntax", (1, 20), "NaN is not JSON"),
        (HEAD, "syntax", (1, len(HEAD) + 1), "truncated"),
        ('[{"a": "b', "syntax", (1, 10), "truncated"),
        ('[{"a": tr', "syntax", (1, 10), "truncated"),
        ("[" * 100_000, "limit", (1, 2), "nesting"),
        ("[" * 70 + "]" * 70, "limit", (1, 2), "nesting"),
        ('[{"a": ' + "9" * 5000 + "}]", "limit", (1, 8), "digits"),
        ('[{"a": 1e99999999999999999999}]', "limit", (1, 8), "digits"),
        ('[\n{"a": "caf\udce9"}]', "syntax", (2, 11), "not valid UTF-8"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_broken_file_gets_one_message_with_its_place(lite, text, code, place, words):
    [problem] = lite.run(io.BytesIO(text.encode(errors="surrogateescape"))).problems
    assert (problem.code, (problem.line, problem.column)) == (code, place)
    assert words in problem.message


def test_a_missing_file_and_a_folder(lite, tmp_path):
    report = lite.run(tmp_path / "gone.json", tmp_path, BASE)
    assert [problem.message for problem in report.errors] == [
        "cannot read it: no such file or directory",
        "this folder has no command file or table",
    ]
    assert list(lite.export()) == []


def test_a_command_past_the_size_limit(lite, monkeypatch):
    monkeypatch.setattr(json_scanner, "MAX_COMMAND_BYTES", 2**18)
    for text in ("x" * 2**20, "я" * 150_000):
        [problem] = lite.run([*BASE, asset("a", attributes={"Note": [text]})]).problems
        assert (problem.code, problem.command) == ("limit", 3)


@pytest.mark.parametrize("text", ["a\x00b", "a\ud800", "\udc00b"])
def test_text_that_no_database_stores(catalog, text):
    file = [*BASE, asset(text), asset("😀", attributes={"Note": [text]}), asset("b", attributes={text: ["x"]})]
    report = catalog.run(file)
    assert [(problem.code, problem.path) for problem in report.errors] == [
        ("bad-value", "/identifier/name"),
        ("bad-value", "/attributes/Note/0"),
        ("bad-value", "/attributes"),
    ]


def test_a_repeated_key_pools_its_lists(lite):
    key = f'"{PART_OF}:SOURCE"'
    lists = ",\n".join(f"{key}: [{json.dumps(ref(name))}]" for name in "abx")
    text = json.dumps([*BASE, asset("a", "Column"), asset("b", "Column"), asset("t", relations="HERE")]).replace(
        '"HERE"', f"{{{lists}}}"
    )
    [problem] = lite.run(io.BytesIO(text.encode())).errors
    assert (problem.line, problem.path) == (3, f"/relations/{PART_OF}:SOURCE/2/name")
    report = ok(lite.run(io.BytesIO(text.replace('"x"', '"a"').encode())))
    assert ([problem.code for problem in report.problems], relations(lite)) == (
        ["portability"],
        [("a", "t"), ("b", "t")],
    )


def test_a_repeated_key_with_two_single_values_is_an_error(lite):
    text = '[{"resourceType": "Community", "identifier": {"name": "A", "name": "%s"}}]'
    assert codes(lite.run(io.BytesIO((text % "B").encode()))) == ["conflict"]
    ok(lite.run(io.BytesIO((text % "A").encode())))


def test_a_number_in_text_keeps_its_digits(lite):
    text = json.dumps([*BASE, asset("a", attributes={"Version": ["HERE"]})]).replace('"HERE"', "1.10")
    ok(lite.run(io.BytesIO(text.encode())))
    assert values(show(lite, "a"), "Version") == ["1.10"]


@pytest.mark.parametrize("window", [1, 2, 3, 7, 50])
def test_the_window_never_shows(monkeypatch, window):
    monkeypatch.setattr(json_scanner, "_WINDOW", window)
    random = Random(window)
    elements = [{"k\n": ['"😀\\', -12345, None, True]}, 1234567, "é" * 30, [], {}, False]
    for _ in range(50):
        expected = random.choices(elements, k=random.randint(0, 5))
        space = " " * random.randint(0, 20)
        text = space + json.dumps(expected, separators=(f"{space},\n{space}", ":")) + space
        assert list(JsonFile(Origin.of_stream(io.BytesIO(text.encode()), "x")).read(None, [])) == expected
        with pytest.raises(InputError, match=r"truncated|empty"):
            cut = text.rstrip()[: random.randrange(len(text.rstrip()))]
            list(JsonFile(Origin.of_stream(io.BytesIO(cut.encode()), "x")).read(None, []))


def test_a_child_process_gives_the_same_report(tmp_path, monkeypatch):
    path = write(
        tmp_path / "a.json", [*BASE, asset("t"), *(column(str(n), "t") for n in range(50)), asset("x", "Tabel")]
    )
    reports = []
    for size in (2**40, 0):
        monkeypatch.setattr("importer.commands.pipeline.WORTH_A_PROCESS", size)
        catalog = Catalog(tmp_path / f"{size}.db", chunk_size=7)
        reports.append(
            catalog.run(path, io.BytesIO(path.read_bytes()), continue_on_error=True).to_dict() | {"job": None}
        )
    assert reports[0] == reports[1]
    assert reports[0]["summary"]["Relation"]["added"] == 50
