"""Diffs on a real pseudo-terminal."""

import json
import os
import pty
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import takewhile

import pytest
from click.testing import CliRunner

from importer.cli.main import cli
from tests.support import BASE, asset, column, ok, remove, write


def on_terminal(db, *arguments):
    reading, writing = pty.openpty()

    def read():
        data = b""
        with suppress(OSError):  # the other end has closed
            while part := os.read(reading, 2**16):
                data += part
        os.close(reading)
        return data.decode()

    with ThreadPoolExecutor() as pool:
        text = pool.submit(read)
        with os.fdopen(writing, "w", encoding="utf-8") as terminal, pytest.MonkeyPatch.context() as patch:
            patch.setattr(sys, "stdout", terminal)
            patch.setenv("NO_COLOR", "1")
            with suppress(SystemExit):
                cli.main(["--db", str(db), *map(str, arguments)])
        return text.result().splitlines()


def piped(db, *arguments):
    return CliRunner().invoke(cli, ["--db", str(db), *map(str, arguments)]).stdout.splitlines()


def headings(lines):
    return [line.strip() for line in lines if line.lstrip()[:2] in ("+ ", "~ ", "- ")]


@pytest.fixture
def db(lite, tmp_path):
    ok(lite.run([*BASE, *(asset(f"old{n}") for n in range(8))]))
    return tmp_path / "catalog.db"


@pytest.fixture
def long(tmp_path):
    removals = (remove(asset(f"old{n}")) for n in range(2, 8))
    commands = [*(column(f"new{n}", "old0") for n in range(250)), asset("old1", tags=["x"]), *removals]
    return write(tmp_path / "long.json", commands)


def test_a_long_diff_shows_each_kind_and_removals_first(db, long):
    lines = on_terminal(db, "run", long, "--dry-run")
    assert headings(lines) == [
        *(f"- Asset C > D > old{n}" for n in range(2, 7)),
        "- ... and 1 more Asset removed",
        "~ Asset C > D > old1",
        *(f"+ Asset C > D > new{n}" for n in range(5)),
        "+ ... and 245 more Assets added",
        *(f"+ Relation new{n} [is part of] old0" for n in range(5)),
        "+ ... and 245 more Relations added",
    ]
    assert "This is an excerpt of 507 changes. To see them all, add `| less` or `> FILE` to the command." in lines
    whole = piped(db, "run", long, "--dry-run")
    assert (len(headings(whole)), whole[-1]) == (507, lines[-1])
    assert len(json.loads("\n".join(on_terminal(db, "run", long, "--dry-run", "--json")))["changes"]) == 507


def test_every_verb_cuts_its_diff(db, lite, long):
    ok(lite.run(long))
    for verb in (["jobs", "last"], ["undo", "last", "--dry-run"], ["show", "--asset", "old0", "--history"]):
        assert len(headings(on_terminal(db, *verb))) < 30 < 250 < len(headings(piped(db, *verb))), verb


def test_a_short_diff_is_whole(db):
    assert headings(on_terminal(db, "jobs", "last")) == headings(piped(db, "jobs", "last"))


def test_a_huge_value_shows_where_it_differs(db, lite):
    for word in ("before", "after"):
        ok(lite.run([asset("old0", attributes={"Note": [{"value": "x" * 50_000 + word + "y" * 50_000}]})]))
    [line] = [line for line in on_terminal(db, "jobs", "last") if "Note" in line]
    assert len(line) < 500
    assert "xbeforey" in line
    assert "xaftery" in line


@pytest.mark.parametrize("odd", ["100%b", 'a, "b": c\\', "two\nlines\r\t", "\x1b[31m\x7f\x85\u202e", "Zürich 😀"])
def test_a_pipe_gets_the_lines_that_a_terminal_gets(lite, db, tmp_path, odd):
    kind = " ".join(odd.split())
    ok(lite.load_model({"attributeTypes": [{"name": kind, "kind": "string"}]}))
    values = {"attributes": {kind: [{"value": odd}, {"value": "x"}]}, "displayName": odd}
    ok(lite.run([asset("old2", **values), asset("old3", **values)]))
    commands = [column(odd, "old0", **values), asset("old1", **values), asset("old2", attributes={kind: []})]
    file = write(tmp_path / "odd.json", [*commands, remove(asset("old3"))])
    outputs = (show(db, "run", file, "--dry-run") for show in (on_terminal, piped))
    shown, lines = (list(takewhile(lambda line: "unchanged" not in line, output)) for output in outputs)
    assert len(headings(lines)) == 5
    assert lines == shown
