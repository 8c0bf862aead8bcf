import shlex

import pytest

from importer.readers.tables.table import Table
from importer.report.problem import Problem
from importer.report.wording import with_flags
from importer.service.web import advice
from importer.service.web.formats import contrast, rich_text


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ("<p>a <b>b</b></p><script>c()</script>", "<p>a <b>b</b></p>"),
        ('<img src="https://a.invalid/x.png" onerror="c()">a', "a"),
        ('<p id="live" class="note" style="position:fixed" onclick="c()">a</p>', "<p>a</p>"),
        ('<form action="/sign-out"><button>a</button></form></div></main>', "a"),
        ('<a href="javascript:c()">a</a>', '<a rel="noopener noreferrer">a</a>'),
        ('<a href="/import">a</a>', '<a rel="noopener noreferrer">a</a>'),
        ('<a href="https://a.invalid">a</a>', '<a href="https://a.invalid" rel="noopener noreferrer">a</a>'),
    ],
)
def test_rich_text_keeps_only_formatting(stored, shown):
    assert rich_text(stored) == shown


def test_a_list_shows_only_what_differs():
    gone, come, kept = contrast({"before": ["a", "b"], "after": ["b", *map(str, range(30))]})
    assert (gone.values, len(come.values), come.more, kept) == (["a"], 20, 10, 1)


def test_a_long_text_is_cut_around_its_difference():
    gone, come, _ = contrast({side: "a" * 9000 + side + "z" * 9000 for side in ("before", "after")})
    assert ("before" in gone.values[0], "after" in come.values[0]) == (True, True)
    assert len(gone.values[0]) < 1100


def test_an_invisible_difference_is_spelled_out():
    assert contrast({"before": "a", "after": "a\u200b"}).come.values == ["a\\u200b"]


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (
            with_flags("give --ignore-row {} to skip it, or --keep-row {}", 4, 4),
            "give “Rows to skip” 4 to skip it, or “Rows that are data” 4",
        ),
        (with_flags("give --header-row or --no-header-row"), "give “Header row”"),
        ('no asset "a \\" --set (--force it)"', 'no asset "a \\" --set (--force it)"'),
        (with_flags("{} is no --sheet", "give --sheet {}"), "give --sheet {} is no “Sheet”"),
        ("the role a--set has none (--force it)", "the role a--set has none (--force it)"),
    ],
)
def test_flags_are_reworded_and_quoted_text_is_not(message, shown):
    problem = Problem("any", message, file="a.csv")
    assert advice.message(problem) == shown
    problem.prefix("row 2: ")
    assert advice.message(Problem.from_dict(problem.to_dict())) == f"row 2: {shown}"


def test_only_a_tables_problems_have_its_options():
    said = "the database said: near --set (--force it), 5"
    assert [advice.message(Problem(code, said, file="feed.yaml")) for code in ("source", "guard")] == [said, said]
    assert advice.message(Problem("guard", "nothing was changed (--force overwrites that)")) == "nothing was changed"


def test_a_header_that_looks_like_a_flag_stays_as_it_is(lite, tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("Name,Asset Type,Domain,Community,a's --set b\nx,Table,D,C,1\nx,Table,D,C,2\n")
    [problem] = lite.run(Table(path, ignore_columns=["a's --set b"]), dry_run=True).errors[-1:]
    example = shlex.quote("{a's --set b}.{Name}=Name")
    assert f"as in “What columns are” {example}, or give “Rows that are data”" in advice.message(problem)
