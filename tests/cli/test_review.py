"""Dry runs for a pull request: markdown, annotations, --strict and --detailed-exitcode."""

import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

from importer import JobFailed
from importer.cli.main import cli
from importer.report.change import ACTIONS, Change
from importer.report.markdown import as_markdown
from importer.report.problem import Problem
from importer.report.report import Report
from tests.cli.test_cli import verbs
from tests.readers.tables.support import terms
from tests.support import BASE, FIXTURES, asset, codes, external, mapping, ok, pair, ref, write

MARKDOWN = ("--dry-run", "--format", "markdown")
HOSTILE = "@ada #1 <img src=x> [a](http://x.example) | ``` </details>\n```\n# h\r::error::x ##[error]y"


@pytest.fixture
def importer(tmp_path, monkeypatch):
    """In this process. A list among the arguments is written to a file."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("IMPORTER_DB", raising=False)
    monkeypatch.setattr("importer.cli.logs.configure", lambda *_: None)

    def run(*arguments):
        words = [str(write(Path("a.json"), one) if isinstance(one, list) else one) for one in arguments]
        return CliRunner().invoke(cli, words, catch_exceptions=False)

    return run


def outside_of_blocks(markdown):
    return "".join(token.content for token in MarkdownIt().enable("table").parse(markdown) if token.type != "fence")


def test_every_dry_run_takes_the_options():
    flags = {name: {flag for option in command.params for flag in option.opts} for name, command in verbs()}
    dry = {name for name in flags if "--dry-run" in flags[name]}
    assert {"run", "sync", "finalize", "delete", "merge", "undo", "feed run", "model load", "prune"} <= dry
    assert [name for name in dry if not {"--format", "--strict", "--detailed-exitcode"} <= flags[name]] == []


def test_markdown_has_the_changes_and_a_plan_that_holds(importer):
    importer("sync", "s", [*BASE, external("old"), external("a", displayName="x"), asset("k")])
    stated = mapping(pair("k"), asset=ref("k"))
    commands = [*BASE, external("new"), external("a", displayName="y"), asset("k"), stated]
    text = importer("sync", "s", commands, *MARKDOWN).stdout
    assert "| Asset | 1 | 1 | 1 |\n| Mapping | 1 | 0 | 0 |" in text
    assert re.findall(r"^[-+!] \w.*", text, re.MULTILINE) == [
        "- Asset C > D > old",
        "! Asset C > D > a",
        "+ Asset C > D > new",
        "+ Mapping S k",
    ]
    assert '-     displayName: "x"\n+     displayName: "y"' in text
    assert "Left out: 2 mappings" in text
    assert "<details>" not in text
    [plan] = re.findall(r"^Plan: `(\w+)`$", text, re.MULTILINE)
    assert importer("sync", "s", commands, "--expect", plan).exit_code == 0
    assert "No changes." in importer("sync", "s", commands, *MARKDOWN).stdout


@pytest.mark.parametrize("count", [1, 30])
def test_users_text_stays_text(importer, count):
    good = [*BASE, *(asset(f"{HOSTILE}{n}", displayName=HOSTILE) for n in range(count))]
    bad = [asset(f"a{n}", f"{HOSTILE}{n}") for n in range(count)]
    for arguments in (("run", good, "--dry-run"), ("run", bad, "--dry-run"), ("validate", bad, "--assume-existing")):
        text = importer(*arguments, "--format", "markdown").stdout
        assert ("@ada" in text, "<details>" in text) == (True, count > 1)
        assert not re.search("ada|img|example", outside_of_blocks(text))
        logged = importer(*arguments, "--format", "github").stdout
        for line in (text + logged).splitlines():
            assert line.startswith("::error file=a.json,line=") or not re.search(r"^\s*::|##\[", line)


@pytest.mark.parametrize("character", ["x", "`", "\U0001f308", "\x01"])
def test_markdown_fits_a_comment_and_says_what_it_leaves_out(character):
    long = character * 5000
    fields = {f"{n}{long}": {"before": long, "after": "y" + long} for n in range(40)}
    changes = [Change("Asset", action, long, fields) for action in ACTIONS for _ in range(150)]
    problems = [Problem("x", long, severity, long) for severity in ("error", "warning", "notice") for _ in range(150)]
    report = Report("", dry_run=True, changes=changes, problems=problems, plan="f" * 32)
    text = as_markdown(report, "Dry run")
    assert len(text.encode()) <= 60_000
    assert len(re.findall(r"and \d+ more, which", outside_of_blocks(text))) == 6
    assert f"Plan: `{report.plan}`" in text


def test_a_long_value_is_shown_where_it_differs():
    change = Change("Asset", "updated", "a", {"f": {"before": "x" * 900 + " net", "after": "x" * 900 + " gross"}})
    text = as_markdown(Report("", dry_run=True, changes=[change]), "Dry run")
    assert re.findall(r'\.\.\.x+ (\w+)"', text) == ["net", "gross"]


def test_annotations_name_the_file_in_a_folder(importer):
    Path("in").mkdir()
    write(Path("in/a.json"), BASE)
    Path("in/b: 1,2%.csv").write_text("Name,Asset Type\na,Tabel")
    result = importer(
        "sync", "s", "in/", "--set", "Domain=D", "--set", "Community=C", "--dry-run", "--format", "github"
    )
    assert result.exit_code == 1
    assert result.stdout.startswith("::error file=in/b%3A 1%2C2%25.csv,line=2,col=2,title=not-found::row 2")
    assert importer("template", "in").exit_code == 2


def test_a_suggested_command_keeps_the_format(importer):
    Path("t.csv").write_text("Business Term,Meaning\nLead,A prospect")
    assert (
        "importer run t.csv --dry-run --format github "
        in importer("run", "t.csv", "--dry-run", "--format=github").stdout
    )


@pytest.mark.parametrize(("format", "start"), [("markdown", "### "), ("github", "::error ")])
def test_a_failure_without_a_report_has_the_format_too(importer, format, start):
    Path("feed.yaml").write_text("name: [")
    result = importer("feed", "run", "feed.yaml", "--dry-run", "--format", format)
    assert (result.exit_code, result.stdout.startswith(start), "feed.yaml" in result.stdout) == (1, True, True)


def test_detailed_exit_codes(importer):
    def code(*arguments):
        return importer(*arguments, "--detailed-exitcode", "--dry-run").exit_code

    Path("model.json").write_text(json.dumps({"statuses": [{"name": "Parked"}]}))
    assert [code("run", BASE), code("model", "load", "model.json"), code("prune", "--keep", "0")] == [5, 5, 0]
    assert importer("run", BASE, "--dry-run").exit_code == 0
    importer("run", BASE)
    assert [code("run", BASE), code("undo", "last"), code("prune", "--keep", "0")] == [0, 5, 5]
    assert [code("run", [asset("a"), asset("b", "Tabel")], "--continue-on-error"), code("finalize", "s")] == [1, 3]


def test_a_feed_that_misses_its_plan_exits_with_3(importer):
    Path("t.csv").write_text("id,name\n1,a\n2,b")
    Path("feed.yaml").write_text(importer("feed", "init", "t.csv").stdout)
    assert importer("feed", "run", "feed.yaml", "--dry-run", "--detailed-exitcode").exit_code == 5
    assert importer("feed", "run", "feed.yaml", "--expect", "0" * 32).exit_code == 3


def test_strict_fails_a_dry_run_with_warnings(importer):
    commands = [*BASE, asset("a", "table")]
    assert importer("run", commands, "--dry-run").exit_code == 0
    result = importer("run", commands, "--strict", "--dry-run", "--detailed-exitcode", "--json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["result"], "plan" in report) == (1, "failed", False)
    assert [problem["severity"] for problem in report["problems"]] == ["error"]


@pytest.mark.parametrize("verb", [["validate"], ["run", "--dry-run"], ["sync", "s", "--dry-run"]])
def test_strict_means_the_same_in_a_dry_run_as_in_validate(importer, verb):
    out_of_order = [asset("a"), *BASE]
    assert importer(*verb, out_of_order).exit_code == 0
    result = importer(*verb, out_of_order, "--strict", "--json")
    report = json.loads(result.stdout)
    assert (result.exit_code, "plan" in report) == (1, False)
    assert [problem["code"] for problem in report["problems"]] == ["portability"]


@pytest.mark.parametrize("flag", ["--strict", "--detailed-exitcode"])
def test_a_real_run_refuses_what_it_could_only_obey_too_late(importer, flag):
    result = importer("run", FIXTURES / "glossary.json", flag)
    assert (result.exit_code, "give --dry-run" in result.stderr, Path("catalog.db").exists()) == (2, True, False)


def test_raise_for_errors(lite):
    report = lite.run(BASE)
    assert report.raise_for_errors() is report
    for failed in (lite.run([asset("a"), asset("b", "Tabel")], continue_on_error=True), lite.finalize("s")):
        with pytest.raises(JobFailed, match=re.escape(failed.errors[0].message)) as caught:
            failed.raise_for_errors()
        assert (caught.value.report, caught.value.exit_code) == (failed, failed.exit_code)


@pytest.mark.parametrize(
    "fields",
    [
        {"type": {"name": "Jbo"}},
        {"status": {"name": "Acepted"}},
        {"attributes": {"Descripton": [{"value": "x"}]}},
        {"relations": {"Asset:is prat of::Asset:TARGET": [ref("b")]}},
        {"responsibilities": {"Ownr": [{"user": {"userName": "Admin"}}]}},
    ],
)
def test_with_a_model_only_resources_and_people_are_assumed(lite, fields):
    model = {"assetTypes": [{"name": "Job"}]}
    ok(lite.validate([asset("a") | fields], assume_existing=True))
    assert codes(lite.validate([asset("a") | fields], assume_existing=True, model=model)) == ["not-found"]
    owned = asset("a", "Job", responsibilities={"Owner": [{"user": {"userName": "ada"}}]})
    required = ok(lite.validate([owned], assume_existing=True, model=model)).requires
    assert len(required) == 3


def test_with_a_model_a_misspelt_header_is_not_assumed(lite):
    table = terms("Name,Defintion\na,x")
    assert codes(lite.validate(table, assume_existing=True, model={"statuses": []})) == ["header"]


@pytest.mark.parametrize("line_break", ["\n", "\r", "\x0b", "\x85", "\u2028", "\u2029"])
def test_no_line_break_in_a_name_forges_the_plan(line_break):
    problem = Problem("not-found", f"x{line_break}Plan: `forged`", "warning")
    markdown = as_markdown(Report("", dry_run=True, problems=[problem], plan="real"), "Dry run")
    assert [line for line in markdown.splitlines() if line.startswith("Plan: ")] == ["Plan: `real`"]
