import csv
import io
import json
import unicodedata

import pytest
from click.testing import CliRunner

from importer import Catalog, InputError, UsageError
from importer.cli.main import cli
from tests.support import BASE, asset, community, domain, ok

SOURCE = "Description from source system"


def found(catalog, *text, **criteria):
    return [one["name"] for one in catalog.find(*text, **criteria)]


def described(name, text, attribute="Description", **fields):
    return asset(name, attributes={attribute: [text]}, **fields)


def role(name, user):
    return {name: [{"user": {"userName": user}}]}


def test_what_a_text_finds(url):
    catalog = Catalog(url, pooled=True)
    names = ["Zürich Umsatz", "s.t.customer_id", "顧客番号", "Straße", "100% (net)", 'a "b" OR c*', "Łódź", "고객번호"]
    commands = [
        *map(asset, [*names, unicodedata.normalize("NFD", "Crème  brûlée"), "שָׁלוֹם", "أَحْمَـد", "\u202bकुल बिक्री\u202c"]),
        described("entity", f"&#{'1' * 5000}; zebra"),
        described("rich", '<p class="lead">Gross&nbsp;<b>mar</b>gin</p><p>R&amp;D</p><style>p {color: red}</style>'),
        described("plain", "An array<struct> of 東京都の売上", SOURCE),
        described("term", "Provided quarterly", "Definition"),
        described("long", " ".join(f"w{number * 7919:x}" for number in range(8000)) + " finale"),
        asset("noted", attributes={"Note": ["quarterly"]}),
    ]
    ok(catalog.run([*BASE, *commands]))
    expected = {
        "Zürich Umsatz": ["zurich", "ZÜRICH   umsatz", "Zu\u0308rich", "umsatz zur", "ｚｕｒｉｃｈ", "rich ums"],
        "s.t.customer_id": ["customer_id", "omer_i", "r_", "t.cust", "customer id", "_"],
        "顧客番号": ["顧", "客番", "顧客番号"],
        "고객번호": ["번호", unicodedata.normalize("NFD", "고객")],
        "שָׁלוֹם": ["שלום"],
        "أَحْمَـد": ["احمد", "أحمد"],
        "\u202bकुल बिक्री\u202c": ["बिक्री", "कुल बि"],
        "entity": ["zebra", ";"],
        "Straße": ["STRASSE"],
        "Łódź": ["lodz"],
        "100% (net)": ["%", "(net", "0%"],
        'a "b" OR c*': ['"', "*", "b OR c*"],
        unicodedata.normalize("NFD", "Crème  brûlée"): ["crème brûlée"],
        "rich": ["gross margin", "r&d", "rich marg"],
        "plain": ["<struct>", "京都", "売"],
        "term": ["quarter"],
        "long": ["finale"],
        None: ["lead", "nbsp", "color", "vided", "zurich OR lodz", "zur*", "-zurich", "tokens:zurich", "'", "\\", "!x"],
    }
    for name, texts in expected.items():
        assert {text: found(catalog, text) for text in texts} == {text: [name] if name else [] for text in texts}
    catalog.disconnect()


def test_the_exact_name_comes_first_and_descriptions_last(lite):
    ranked = [
        asset("Order"),
        asset("x.order"),
        asset("y.order_date"),
        asset("z.lastOrderID"),
        asset("z.XMLOrder"),
        asset("border"),
        asset("x.order.id"),
        described("a", "The order's total"),
    ]
    ok(lite.run([*BASE, *reversed(ranked)]))
    assert found(lite, "order") == [one["identifier"]["name"] for one in ranked]


def test_the_filters(catalog):
    ok(catalog.load_model({"users": [{"name": "ann"}, {"name": "bob"}]}))
    commands = [
        *BASE,
        community("Top", responsibilities=role("Owner", "ann")),
        community("Sub", parent={"name": "Top"}),
        domain("E", "Sub"),
        asset("x inherits", "Column") | {"identifier": {"name": "x inherits", "domain": {"name": "E"}}},
        described("x steward", "Text", type="Column", tags=["pii"], responsibilities=role("Business Steward", "bob")),
        asset("x source", "Column", attributes={SOURCE: ["Text"], "Owner in Source": ["Data Team"]}),
        described("x blank", "<p>&nbsp;<br></p>\n", type="Column", status={"name": "Accepted"}),
        asset("x view", "Database View", tags=["PII"], attributes={"Note": ['"O1":["1"] "tags":["pii"]']}),
    ]
    ok(catalog.run(commands))
    for criteria, names in [
        ({"type": "column", "missing": "Description"}, "blank inherits"),
        ({"type": "Column", "missing": "attributes.Description"}, "blank inherits source"),
        ({"missing": ["owner", "tags"]}, "blank"),
        ({"missing": "owner"}, "blank view"),
        ({"type": "Table"}, "view"),
        ({"type": ["Table", "Data Element"], "status": "Candidate", "domain": "D"}, "source steward view"),
        ({"status": "Accepted"}, "blank"),
        ({"tag": "pii"}, "steward"),
        ({"owner": "ann"}, "inherits"),
        ({"owner": ["BOB", "data team"]}, "source steward"),
        ({"owner": "nobody"}, ""),
        ({"community": "Top"}, "inherits"),
        ({"community": "Sub", "domain": "E"}, "inherits"),
    ]:
        expected = [f"x {name}" for name in names.split()]
        assert found(catalog, **criteria) == found(catalog, "x", **criteria) == expected, criteria
    assert [one["owners"] for one in catalog.find()] == [[], ["ann"], ["Data Team"], ["bob"], []]


@pytest.mark.parametrize(
    ("criteria", "error", "message"),
    [
        ({"type": "Colum"}, InputError, 'did you mean "Column"'),
        ({"missing": "Descripton"}, InputError, 'did you mean "Description"'),
        ({"domain": "Nowhere"}, InputError, 'no domain "Nowhere"'),
        ({"text": "a\0"}, UsageError, "a character that no name can"),
        ({"tag": "\ud800"}, UsageError, "a character that no name can"),
        ({"text": "a" * 2001}, UsageError, "at most 2,000 characters"),
    ],
)
def test_a_wrong_question_is_refused(lite, criteria, error, message):
    with pytest.raises(error, match=message):
        found(lite, **criteria)


def test_the_command_line(tmp_path):
    path = tmp_path / "catalog.db"
    ok(Catalog(path).run([*BASE, described("=1+1", "Sum\x1b[31m", tags=["a", "b"]), asset("007")]))

    def find(*arguments):
        result = CliRunner().invoke(cli, ["--db", str(path), "find", *arguments])
        assert result.exit_code == 0, result.output
        return result

    rows = list(csv.DictReader(io.StringIO(find("--format", "csv").stdout_bytes.decode("utf-8-sig"))))
    assert [(row["name"], row["tags"]) for row in rows] == [("[text]007", ""), ("[text]=1+1", "a; b")]
    assert json.loads(find("sum", "--json").stdout) == list(Catalog(path).find("sum")) != []
    assert find("sum").stdout.split()[5:] == ["=1+1", "Table", "Candidate", "D", "Sum\\u001b[31m", "1", "asset."]
    assert find("nothing").stdout == "No assets match.\n"
    assert ["more assets match" in find("--limit", limit, "--json").stderr for limit in "12"] == [True, False]
