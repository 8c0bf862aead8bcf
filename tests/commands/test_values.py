import pytest

from tests.support import (
    BASE,
    asset,
    changes,
    codes,
    ok,
    remove,
    show,
    values,
)


@pytest.mark.parametrize(
    ("attribute", "spellings", "stored"),
    [
        ("Row Count", [1200, "1200", 1200.0, "1.2e3", " +01200 "], "1200"),
        ("Mean", [0.5, "0.50", ".5", "5E-1"], "0.5"),
        ("Mean", [0, "0", "-0.0"], "0"),
        ("Row Count", [2**63 + 1, str(2**63 + 1)], "9223372036854775809"),
        ("Is Nullable", [False, "False", "FALSE"], "false"),
        ("Last Review Date", ["2026-03-01", 1772323200000, "1772323200000", "2026-03-01T01:00:00+01:00"], "2026-03-01"),
        ("Last Review Date", ["2026-03-01T10:20:30.5Z", "2026-03-01 10:20:30.500"], "2026-03-01T10:20:30.500Z"),
        ("Priority", ["Urgent", "urgent"], "Urgent"),
        ("Note", [1e-7, "0.0000001"], "0.0000001"),
        ("Note", [3, "3"], "3"),
        ("Area", [True, "true"], "true"),
    ],
)
def test_spellings_of_one_value_are_equal(lite, attribute, spellings, stored):
    ok(lite.run([*BASE, asset("a", attributes={attribute: [*spellings, *({"value": one} for one in spellings)]})]))
    assert values(show(lite, "a"), attribute) == [stored]


@pytest.mark.parametrize(
    ("attribute", "value", "words"),
    [
        ("Row Count", "1,200", "no thousands separator"),
        ("Row Count", 1.5, "a whole number"),
        ("Mean", "NaN", "a number"),
        ("Mean", True, "a number"),
        ("Mean", "١٢", "a number"),
        ("Is Nullable", "yes", "true or false"),
        ("Last Review Date", "01/02/2026", "ISO 8601"),
        ("Last Review Date", "2026-02-30", "ISO 8601"),
        ("Last Review Date", 20260301, "did you mean 2026-03-01"),
        ("Last Review Date", "2026", "did you mean 2026-01-01"),
        ("Last Review Date", "20260301120000", "did you mean 2026-03-01T12:00:00Z"),
        ("Last Review Date", 1772323200, "did you mean 2026-03-01"),
        ("Last Review Date", "999999999999999", "ISO 8601"),
        ("Priority", "Urgnet", 'did you mean "Urgent"'),
    ],
)
def test_a_value_that_does_not_fit_its_kind(lite, attribute, value, words):
    [problem] = lite.validate([*BASE, asset("a", attributes={attribute: ["", {"value": value}]})]).errors
    assert (problem.code, problem.path) == ("bad-value", f"/attributes/{attribute}/1/value")
    assert words in problem.message


def test_attribute_keys_in_every_form_pool(lite):
    ok(
        lite.load_model(
            {"attributeTypes": [{"name": "dq:score", "id": "ABCDEF00-0000-4000-8000-000000000001", "publicId": "Dq"}]}
        )
    )
    keys = [
        "dq:score",
        "DQ:Score",
        "Dq",
        "PUBLIC_ID:Dq",
        "abcdef00-0000-4000-8000-000000000001",
        "ABCDEF00-0000-4000-8000-000000000001",
    ]
    report = ok(lite.run([*BASE, asset("a", attributes={key: [n] for n, key in enumerate(keys)})]))
    assert values(show(lite, "a"), "dq:score") == list("012345")
    assert [problem.code for problem in report.problems] == ["portability"]


@pytest.mark.parametrize(
    "type",
    [
        {"name": "table"},
        {"publicId": "Table"},
        {"name": "PUBLIC_ID:Table"},
        {"id": "00000000-0000-0000-0000-000000031007", "name": "Table"},
    ],
)
def test_types_in_every_form(lite, type):
    ok(lite.run([*BASE, asset("a") | {"type": type}]))
    assert show(lite, "a")["type"] == {"name": "Table"}


def test_strict_makes_warnings_errors_one_per_kind(lite):
    file = [*BASE, asset("a", "table"), asset("b", "column"), remove(asset("x")), remove(asset("y"))]
    assert [problem.code for problem in ok(lite.validate(file)).problems] == ["portability"] * 2
    report = lite.validate(file, strict=True)
    assert (report.result, codes(report), changes(report)) == ("failed", ["portability"] * 2, {})
