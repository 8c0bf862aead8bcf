"""An export imports back unchanged, rebuilds the catalog, and loses nothing when edited."""

import random

import pytest

from importer import Catalog, InputError
from importer.views.tables import workbook as exported_workbook
from tests.readers.tables.support import as_csv, errors, exported, rows_of, table, workbook
from tests.support import (
    FIXTURES,
    PART_OF,
    asset,
    changes,
    column,
    domain,
    mapping,
    names,
    ok,
    pair,
    ref,
    relations,
    show,
    values,
)

FORMATS = pytest.mark.parametrize("format", ["csv", "xlsx"])
PIECES = [
    *"\"'\\,;|\t\n\r =+-@[]{}#>:aZé€😀\x01\x85\xa0\u2028\ufeff", "\r\n", ", ", "; ",
    "007", "1.234", "1e5", "1/2", "TRUE",
    "[clear]", "[text]", "[json]",
    "[long 1-2]", "#N/A", "_x0041_", "_x005F", "_xA_", "${1}", "<r>", "</r>", "&amp;", "Name",
]  # fmt: skip
MODEL = {
    "attributeTypes": [
        {"name": "Regions", "kind": "multi-value-list"},
        *({"name": name} for name in ("Status", "Owner", "=Odd", "note", "${1}", "Overflow 1", "7", " a > b ")),
    ],
    "relationTypes": [
        {"source": "Table", "role": role, "corole": corole, "target": "Table"}
        for role, corole in (("like", "like"), ("=odd [x]", "y"), ("twin", "one"), ("twin", "two"))
    ],
    "roles": [{"name": "Tags"}],
    "users": [{"name": "Everyone"}, {"name": "Doe, Jane"}],
}
TABLE_KEYS = [f"Table:{one['role']}:{one['corole']}:Table:TARGET" for one in MODEL["relationTypes"]]
# Built-in domains with no community; a domain of ours takes the first one's name too.
HOMELESS = "New Business Terms"
HOMELESS_IDS = ["00000000-0000-0000-0000-000000006013", "00000000-0000-0000-0000-000000006014"]


def random_commands(seed, model):
    chance = random.Random(seed)

    def text():
        return "".join(chance.choices(PIECES, k=chance.randint(1, 4)))

    def texts(most=3):
        return sorted({text() for _ in range(chance.randint(1, most))})

    def some(items):
        return chance.sample(items, chance.randint(1, 3))

    def owners():
        users = [{"user": {"id": user["id"]}} for user in model["users"]]
        return {chance.choice(["Owner", "Tags"]): some([*users, {"userGroup": {"name": "Everyone"}}])}

    def attributes():
        listed = {
            name: texts() for name in some(["Description", "Note", *(a["name"] for a in MODEL["attributeTypes"])])
        }
        numbers = ["-1.234", "0.5", "1234567890123456789.25", "12.345", "7", "-0.000001"]
        return listed | {"Mean": some(numbers)[:2], "Start date": some([0, "2026-01-31", "2026-01-31T08:30:00.5Z"])[:1]}

    communities = [{"name": f"{text()}{n}"} for n in range(3)]
    domains = [
        {"name": name, "community": chance.choice(communities)} for name in sorted({HOMELESS, *texts(), *texts()})
    ]
    homes = [*domains, *({"id": one} for one in HOMELESS_IDS)]
    tables = [{"name": name, "domain": chance.choice(homes)} for name in sorted({text() for _ in range(40)})]
    columns = [{"name": f"column {n}", "domain": chance.choice(homes)} for n in range(4)]
    for n, identifier in enumerate(communities):
        fields = {"description": text(), "language": text(), "responsibilities": owners()}
        yield {"resourceType": "Community", "identifier": identifier, "parent": communities[0] if n else None, **fields}
    for identifier in domains:
        fields = {"type": {"name": "Glossary"}, "description": text(), "responsibilities": owners()}
        yield {"resourceType": "Domain", "identifier": identifier, **fields}
    for n, identifier in enumerate(tables):
        yield asset("", attributes=attributes(), tags=texts(), displayName=text(), responsibilities=owners()) | {
            "identifier": identifier,
            "relations": {key: some(tables) for key in some(TABLE_KEYS)},
        }
        yield mapping(pair(f"{text()}{n}", text()[:36]), asset=identifier if n % 4 else None, description=text())
    yield from (asset("", "Column") | {"identifier": identifier} for identifier in columns)
    yield {
        "resourceType": "Complex Relation",
        "complexRelationType": {"name": "Fact Type"},
        "relations": {"Head": columns[:1], "Tail": tables[:1]},
        "attributes": attributes(),
    }


def assert_round_trip(catalog, fresh, data):
    report = ok(catalog.run(table(data)))
    assert (changes(report), report.warnings) == ({}, [])
    ok(fresh.run(table(data)))
    assert list(fresh.export()) == list(catalog.export())


@pytest.mark.parametrize("seed", range(3))
def test_random_text(new, seed):
    catalog = new()
    ok(catalog.load_model(MODEL))
    ok(catalog.run(random_commands(seed, catalog.dump_model())))
    for format, options in (("csv", {"separator": ",;\t"[seed % 3]}), ("xlsx", {})):
        fresh = new()
        ok(fresh.load_model(MODEL))
        assert_round_trip(catalog, fresh, exported(catalog, format, **options))


@FORMATS
def test_fixtures(catalog, new_url, format):
    ok(catalog.run(FIXTURES / "glossary.json", FIXTURES / "warehouse.json"))
    assert_round_trip(catalog, Catalog(new_url()), exported(catalog, format))


@FORMATS
def test_an_empty_catalog(lite, format):
    assert ok(lite.run(table(exported(lite, format)))).commands == 0


@FORMATS
def test_one_community(based, format):
    ok(based.run(FIXTURES / "glossary.json", [asset("a")]))
    assert [row[1] for row in rows_of(exported(based, format, community="C"))] == ["Name", "C", "D", "a"]


@FORMATS
def test_more_than_a_cell_holds(based, new, format):
    long = "=" + "😀 " * 30_000
    tables = [f"{n:0200}x" for n in range(200)]
    wide = asset("wide", "Column", attributes={"Note": [long]}, relations={f"{PART_OF}:TARGET": list(map(ref, tables))})
    ok(based.run([*map(asset, tables), wide]))
    rows = rows_of(exported(based, format))
    assert max(len(cell.encode("utf-16-le")) // 2 for row in rows for cell in row) <= 32_767
    assert_round_trip(based, new(), exported(based, format))
    assert [code for code, _, _ in errors(based.run(table(as_csv(row[:-1] for row in rows))))] == ["bad-value"]


def test_more_rows_than_a_sheet_holds(based, monkeypatch):
    monkeypatch.setattr(exported_workbook, "MOST_ROWS", 2)
    with pytest.raises(InputError, match="3 rows, over the limit of 2; export CSV"):
        exported(based, "xlsx")


def test_a_spreadsheet_finds_nothing_to_compute_or_convert(based):
    risky = ["=1+1", "+1", "-x", "@SUM(A1)", "\t=1", "007", "1.10", "1e5", "3-4", "MARCH1", "1234567890123456", "TRUE"]
    ok(based.run([asset(f"t{n}", attributes={"Note": [text]}, tags=[text, "~"]) for n, text in enumerate(risky)]))
    header, _, _, *rows = rows_of(exported(based))
    assert all(row[header.index("Note")].startswith(("[text]", "[json]")) for row in rows)
    assert not any(cell.startswith(tuple("=+-@\t\r")) for row in rows for cell in row)
    assert "=1+1" in [row[header.index("Note")] for row in rows_of(exported(based, "xlsx"))]  # as text, not its result


def test_a_list_that_reads_like_an_assets_name(based, new):
    targets = {f"{PART_OF}:TARGET": [ref("a"), ref("b")]}
    ok(based.run([*map(asset, ["a", "b", "a, b", "a; b"]), asset("c", "Column", relations=targets)]))
    for format in ("csv", "xlsx"):
        assert_round_trip(based, new(), exported(based, format))


@pytest.mark.parametrize("gone", [["Domain"], ["Community"], ["Domain Id"], ["Domain", "Community", "Domain Id"]])
@pytest.mark.parametrize("home", [ref("t", "E")["domain"], {"id": HOMELESS_IDS[0]}], ids=["named", "homeless"])
def test_a_deleted_column_never_links_a_namesake(based, home, gone):
    far = {"name": "t", "domain": home}
    linked = asset("a", "Column", relations={f"{PART_OF}:TARGET": [far]})
    ok(based.run([domain("E"), domain(HOMELESS), asset("t"), asset("t") | {"identifier": far}, linked]))
    rows = rows_of(exported(based))
    kept = [n for n, header in enumerate(rows[0]) if header.partition(" > ")[2] not in gone]
    report = based.run(table(as_csv([row[n] for n in kept] for row in rows)))
    assert changes(report) == {}
    if "Domain" in gone:
        assert 'add a column "is part of [Table] > Domain"' in report.errors[0].message


class TestEditing:
    @pytest.fixture
    def sheet(self, based):
        far = {"attributes": {"Note": ["x", "y"]}, "relations": {f"{PART_OF}:TARGET": [ref("t"), ref("far", "E")]}}
        ok(
            based.run(
                [
                    domain("E"),
                    asset("t"),
                    asset("u"),
                    asset("far", domain="E"),
                    column("a", "t") | far,
                    column("b", "t"),
                ]
            )
        )
        ok(based.run([mapping(pair("1"), asset=ref("a"))]))
        header, *rows = rows_of(exported(based))
        return {row[1] or "mapping": dict(zip(header, row, strict=True)) for row in rows}

    def run(self, catalog, rows, save=as_csv):
        return catalog.run(table(save([list(rows[0]), *(list(row.values()) for row in rows)])))

    @pytest.mark.parametrize("save", [as_csv, workbook])
    def test_edits_do_just_what_they_say(self, based, sheet, save):
        sheet["a"] |= {"Name": "renamed", "Description": "new"}
        sheet["b"]["is part of [Table] > Name"] += ", u"
        added = sheet["u"] | {"Id": "", "Name": "v", "Display Name": ""}
        report = ok(self.run(based, [added, *reversed(sheet.values())], save))
        assert changes(report) == {"Asset": {"added": 1, "updated": 1}, "Relation": {"added": 1}}
        assert values(show(based, "renamed"), "Note") == ["x", "y"]
        assert relations(based) == [("b", "t"), ("b", "u"), ("renamed", "far"), ("renamed", "t")]

    def test_without_any_one_row_or_column_nothing_changes(self, based, sheet):
        rows = list(sheet.values())
        for part in [
            *([row] for row in rows),
            *([{name: cell for name, cell in row.items() if name != gone} for row in rows] for gone in rows[0]),
        ]:
            assert changes(self.run(based, part)) == {}

    def test_removing_by_a_cell(self, based, sheet):
        sheet["b"]["Sync Action"] = "remove"
        report = ok(self.run(based, list(sheet.values())))
        assert changes(report) == {"Asset": {"removed": 1}, "Relation": {"removed": 1}}

    def test_a_copied_row_does_not_overwrite_its_original(self, based, sheet):
        report = self.run(based, [sheet["u"], sheet["u"] | {"Name": "v"}])
        assert errors(report) == [("conflict", 3, len(sheet["u"]))]
        assert "u" in names(based)

    @pytest.mark.parametrize(
        ("row", "edit"),
        [
            ("D", {"Status": "Accepted"}),
            ("a", {"Resource Type": "Aset"}),
            ("a", {"Note": '[json]["x", "y"'}),
            ("a", {"Name": '[json]["x", "y"]'}),
            ("a", {"is part of [Table] > Domain": "D; E; D"}),
            ("mapping", {"External Entity Id": ""}),
        ],
    )
    def test_an_edit_that_cannot_be_followed_is_an_error_at_its_cell(self, based, sheet, row, edit):
        [(_, line, column), *_] = errors(self.run(based, [sheet[row] | edit]))
        assert (line, list(sheet[row])[column - 1]) == (2, *edit)
