"""The real program, in a real process."""

import json
import os
import pty
import subprocess
import sys

import click
import pytest

from importer.cli.main import cli as group
from tests.support import (
    BASE,
    FIXTURES,
    ROOT,
    asset,
    cli,
    community,
    write,
)


@pytest.fixture
def importer(tmp_path):
    return lambda *arguments, **options: cli(*arguments, cwd=tmp_path, **options)


def test_a_night_and_its_undo(importer, url):
    def run(*arguments):
        result = importer(*arguments, env=os.environ | {"IMPORTER_DB": url})
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    run("sync", "dwh", FIXTURES / "warehouse.json")
    before = run("export")
    preview = run("sync", "dwh", FIXTURES / "warehouse-next-night.json", "--dry-run")
    assert "- Asset Data Platform > Warehouse > sales.customers.fax" in preview
    assert 'attributes.Row Count: ["912345"] -> ["913002"]' in preview
    job = json.loads(run("sync", "dwh", FIXTURES / "warehouse-next-night.json", "--json"))["job"]
    assert [m["externalEntityId"] for m in json.loads(run("mappings", "--orphaned", "--json"))] == [
        "sales.customers.fax"
    ]
    assert len(json.loads(run("jobs", job, "--json"))["changes"]) == 7
    assert job in run("show", "--external", "DWH", "sales.orders", "--history")
    run("undo", job)
    assert run("export") == before


def test_the_json_report_and_standard_input(importer):
    result = importer("run", "-", "--json", input=json.dumps([*BASE, asset("a", "Tabel")], indent=1))
    report = json.loads(result.stdout)
    assert (result.returncode, list(report)) == (1, ["job", "result", "dryRun", "commands", "summary", "problems"])
    assert list(report["summary"]) == ["Community", "Domain", "Asset", "Complex Relation", "Mapping", "Relation"]
    assert report["problems"] == [
        {
            "severity": "error",
            "code": "not-found",
            "message": 'no asset type "Tabel"; did you mean "Table"?',
            "file": "<stdin>",
            "command": 3,
            "line": 32,
            "column": 12,
            "path": "/type/name",
            "count": 1,
            "hint": None,
        }
    ]


@pytest.mark.parametrize(
    ("arguments", "exit_code"),
    [
        (["validate", FIXTURES / "glossary.json"], 0),
        (["run", "missing.json"], 1),
        (["show", "--community", "Nowhere"], 1),
        (["show", "--asset", "a"], 1),
        (["delete", "--asset", "a"], 2),
        (["finalize", "s"], 3),
        (["--db", "no/such/folder.db", "run", FIXTURES / "glossary.json"], 4),
    ],
)
def test_exit_codes(importer, arguments, exit_code):
    result = importer(*arguments)
    assert result.returncode == exit_code
    assert "Traceback" not in result.stderr


def test_github_annotations_keep_text_as_text(importer, tmp_path):
    write(tmp_path / "a,b.json", [asset("a", "100%\n::error::x")])
    lines = importer("validate", "a,b.json", "--format", "github").stdout.splitlines()
    assert lines[1].startswith(
        '::error file=a%2Cb.json,line=14,col=15,title=not-found::no asset type "100%25\\n::error::x"'
    )
    assert len(lines) == 3


def test_names_are_neither_markup_nor_terminal_codes(importer):
    name = "[bold]x[/nope]\x1b[2J"
    importer("run", "-", input=json.dumps([community(name)]))
    output = importer("show", "--community", name).stdout
    assert output.count("[bold]x[/nope]\\u001b[2J") == 2
    assert "\x1b" not in output


def test_logs_go_to_standard_error(importer):
    result = importer("-v", "--log-format", "json", "run", FIXTURES / "glossary.json", "--json")
    events = [(line["event"], line["job"]) for line in map(json.loads, result.stderr.splitlines())]
    assert events == [(event, json.loads(result.stdout)["job"]) for event in ("job_started", "job_finished")]


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_a_logged_traceback_shows_no_local_variables(log_format):
    code = f"""
from importer import log
from importer.cli import logs

def fail(secret):
    raise ValueError("broken")

logs.configure(0, {log_format!r})
try:
    fail("hunter" + str(2))
except ValueError:
    log.error("failed", exc_info=True)
"""
    logged = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stderr
    assert "in fail" in logged
    assert "hunter2" not in logged


def test_a_terminal_gets_a_progress_bar(tmp_path):
    leader, follower = pty.openpty()
    command = [sys.executable, "-m", "importer", "run", FIXTURES / "glossary.json", "--json"]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "200"}
    result = subprocess.run(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, stderr=follower, check=True)
    assert b"6 commands" in os.read(leader, 65536)
    assert json.loads(result.stdout)["commands"] == 6
    os.close(leader)
    os.close(follower)


def test_help_loads_nothing_heavy():
    heavy = {"sqlalchemy", "rich", "structlog", "httpx", "fastapi"}
    code = f"import sys, importer.cli.main; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def verbs(command=group, path=()):
    for name, child in getattr(command, "commands", {}).items():
        yield from verbs(child, (*path, name)) if hasattr(child, "commands") else [(" ".join((*path, name)), child)]


def test_every_verb_has_an_example_and_the_manual_has_every_option():
    manual = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "docs").glob("*.md"))
    gaps = [f"{name}: example" for name, command in verbs() if "Example" not in command.help]
    gaps += [name for name, _ in verbs() if name not in manual and f"`{name.removeprefix('feed ')}" not in manual]
    for name, command in verbs():
        options = [option for option in command.params if isinstance(option, click.Option) and not option.hidden]
        spellings = [option.opts + option.secondary_opts for option in options]
        gaps += [f"{name} {words[0]}" for words in spellings if not any(word in manual for word in words)]
    assert gaps == []
