"""`importer lineage`, and a removal's preview, as they are printed."""

import csv
import html
import io
import json
import re

import pytest
from click.testing import CliRunner

from importer.cli.main import cli
from tests.lineage.support import SHOP, uses
from tests.support import BASE, ok

ODD = ['=1+1"] --> x["<b>`y`</b>', "a\nb\x1b[2J", "%%{init}%% #35; &lt; *x* __y__", "direction TB", "1. www.x.example"]
ODD += ["$$x$$ fa:fa-user"]


@pytest.fixture
def importer(lite, tmp_path, monkeypatch):
    monkeypatch.setattr("importer.cli.logs.configure", lambda *_: None)
    ok(lite.run([*BASE, *SHOP]))

    def run(*arguments):
        result = CliRunner().invoke(cli, ["--db", str(tmp_path / "catalog.db"), *arguments], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


def test_the_tree_unfolds_each_asset_once(importer, lite):
    ok(lite.run([uses("raw", "revenue"), uses("audit", "raw"), uses("orders", "raw", "audit")]))
    assert importer("lineage", "raw", "--downstream").splitlines() == [
        "raw (Table): 3 assets downstream",
        "├── audit (Table)",
        "│   └── orders (Table, see below)",
        "└── orders (Table)",
        "    └── revenue (Report)",
        "        └── raw (Table, a cycle)",
    ]


def test_every_format_says_where_the_depth_cuts_it(importer):
    question = ("lineage", "revenue", "--upstream", "--depth", "1")
    assert importer(*question).splitlines() == [
        "revenue (Report): 1 asset upstream, and more beyond",
        "└── orders (Table)",
        "    └── ... 1 more",
    ]
    assert {"  n1 --> n0", '  upstream_n1(["1 more"]) --- n1'} < set(
        importer(*question, "--format", "mermaid").split("\n")
    )
    answer = json.loads(importer(*question, "--json"))
    [orders] = answer["upstream"]
    place = {"type": "Table", "domain": "D", "community": "C"}
    assert orders == {"id": orders["id"], "name": "orders", **place, "depth": 1, "more": 1}
    assert answer["flows"] == [{"source": orders["id"], "target": answer["asset"]["id"], "via": "relation"}]
    assert answer["complete"] is False
    [row] = csv.DictReader(io.StringIO(importer(*question, "--format", "csv").lstrip("\ufeff")))
    assert row == orders | {"direction": "upstream", "depth": "1", "more": "1", "reachedFrom": "revenue"}


def test_without_a_direction_it_shows_both(importer):
    headings = [line for line in importer("lineage", "raw").splitlines() if line.startswith("raw")]
    assert headings == ["raw (Table): nothing upstream", "raw (Table): 2 assets downstream"]


def test_every_format_names_what_may_filter_on_a_column(importer):
    question = ("lineage", "raw.note", "--downstream", "--format")
    assert importer(*question, "tree").splitlines()[1:] == [
        "A change may also break 1 asset reading the same tables, in a filter or a join:",
        "  orders (Table)",
    ]
    assert '  n1["orders<br>Table"]\n  n0 -. may filter or join on it .-> n1' in importer(*question, "mermaid")
    assert "\nreader,,orders,Table," in importer(*question, "csv")
    assert [one["name"] for one in json.loads(importer(*question, "json"))["readers"]] == ["orders"]
    preview = importer("delete", "--domain", "D", "--asset", "raw.note", "--dry-run")
    assert 'removing "raw.note" may affect 1 asset through a filter or a join: "orders"' in preview
    assert "downstream" not in preview


def test_names_stay_text(importer, lite):
    ok(lite.run([uses(name, "revenue") for name in ODD]))
    question = ("lineage", "revenue", "--downstream", "--format")
    tree = importer(*question, "tree")
    assert ("\x1b" not in tree, len(tree.splitlines())) == (True, 1 + len(ODD))
    rows = csv.reader(io.StringIO(importer(*question, "csv")))
    assert not [cell for row in rows for cell in row if cell.startswith("=")]
    labels = re.findall(r'^  n[1-9]\["((?:[\w .-]|#\d+;)*)<br>Table"\]$', importer(*question, "mermaid"), re.MULTILINE)
    assert not re.search(r"direction |__|\. |www\.", "".join(labels))
    decoded = [html.unescape(label.replace("#", "&#")) for label in labels]
    assert not re.search(r"\$\$|fa:fa|\\n", " ".join(decoded))
    spelled_out = {name.replace("\x1b", r"\u001b").replace("\n", r"\n") for name in ODD}
    assert {label.replace("\N{WORD JOINER}", "") for label in decoded} == spelled_out


def test_a_preview_tells_in_every_format(importer):
    preview = ("delete", "--domain", "D", "--asset", "raw", "--dry-run")
    sentence = 'removing "raw" affects 2 assets downstream: "orders" and "revenue"'
    for format in ("text", "markdown", "github"):
        assert sentence in importer(*preview, "--strict", "--format", format).splitlines()
    [removal] = json.loads(importer(*preview, "--json"))["impact"]["removals"]
    assert (removal["asset"]["name"], removal["count"], removal["complete"]) == ("raw", 2, True)
    assert [one["type"] for one in removal["downstream"]] == ["Table", "Report"]
