"""Mutated fixtures: never a traceback, never a partial write, and JSON is whatever the json module says it is."""

import json

import pytest

from importer import Catalog
from tests.stress.contents import assert_sound, contents, differing
from tests.stress.mutations import damaged_bytes, damaged_cells, damaged_parts, damaged_values
from tests.stress.size import both_databases_in_full, sized
from tests.support import FIXTURES, ok

MUTANTS = sized(12, 50)
NOT_JSON = object()
WINDOW = 2**18  # characters that the reader takes at a time

pytestmark = [pytest.mark.parametrize("series", range(sized(1, 4))), both_databases_in_full]


class Target:
    """A catalog that each job either leaves alone, or changes so that undo brings it back."""

    def __init__(self, url):
        self.url, self.catalog = url, Catalog(url)
        ok(self.catalog.run(FIXTURES / "glossary.json", FIXTURES / "warehouse.json"))
        self._pristine = self._view()

    def _view(self):
        return list(self.catalog.export()), self.catalog.dump_model()

    def attempt(self, job):
        before = contents(self.url)
        report = job(self.catalog)
        json.dumps(report.to_dict(), ensure_ascii=False, allow_nan=False).encode()  # it can be printed
        assert (report.result == "success") == (not report.errors)
        if report.result in ("failed", "refused"):
            assert differing(contents(self.url), before) == ["counter", "job", "report"]
        else:
            assert_sound(self.url)
            self._view()
            ok(self.catalog.undo(report.job))
            assert self._view() == self._pristine
        return report

    def attempt_import(self, file, chance):
        options = {"continue_on_error": chance.random() < 0.3}
        if chance.random() < 0.5:
            return self.attempt(lambda catalog: catalog.run(file, **options))
        return self.attempt(lambda catalog: catalog.sync("fuzz", file, **options))


@pytest.fixture
def target(databases):
    with databases.new() as url:
        yield Target(url)


def parsed(data):
    try:
        return json.loads(data.decode(json.detect_encoding(data)), parse_constant=int)  # int refuses NaN
    except ValueError:
        return NOT_JSON


def mutant(document, chance):
    """As bytes. The last one stays in the test's folder, to reproduce a failure with."""
    if chance.random() < 0.5:
        return json.dumps(damaged_values(document, chance)).encode()
    text = json.dumps(document, indent=chance.choice([None, 1]), ensure_ascii=False)
    return damaged_bytes(text.encode(chance.choice(["utf-8"] * 8 + ["utf-8-sig", "utf-16"])), chance)


def assert_agrees_on_syntax(report, is_valid):
    codes = {problem.code for problem in report.errors}
    if is_valid:
        assert "syntax" not in codes, report.errors
    else:
        assert report.result == "failed"
        assert codes & {"syntax", "limit"}, report.errors


def test_command_files(target, series, chance, tmp_path):
    documents = [json.loads((FIXTURES / name).read_bytes()) for name in ("glossary.json", "warehouse-next-night.json")]
    file = tmp_path / "mutant.json"
    for _ in range(MUTANTS):
        data = mutant(chance.choice(documents), chance)
        if data.startswith(b"[") and chance.random() < 0.3:  # so that a window ends somewhere inside it
            data = b"[" + b" " * (WINDOW - chance.randrange(len(data))) + data[1:]
        file.write_bytes(data)
        report, document = target.attempt_import(file, chance), parsed(data)
        assert_agrees_on_syntax(report, isinstance(document, list))
        if report.result != "failed":
            assert report.commands == len(document)


@pytest.mark.parametrize(
    ("name", "damaged_inside"), [("dictionary.csv", damaged_cells), ("dictionary.xlsx", damaged_parts)]
)
def test_tables(target, name, damaged_inside, series, chance, tmp_path):
    data, file = (FIXTURES / "tables" / name).read_bytes(), tmp_path / name
    for _ in range(MUTANTS):
        file.write_bytes(chance.choice([damaged_bytes, damaged_inside, damaged_inside])(data, chance))
        target.attempt_import(file, chance)


def test_model_files(target, series, chance, tmp_path):
    model, file = target.catalog.dump_model(), tmp_path / "mutant.json"
    for _ in range(MUTANTS):
        excerpt = {section: chance.sample(entries, min(len(entries), 2)) for section, entries in model.items()}
        file.write_bytes(data := mutant(chance.choice([excerpt, excerpt, LISTING]), chance))
        report = target.attempt(lambda catalog: catalog.load_model(file))
        assert_agrees_on_syntax(report, parsed(data) is not NOT_JSON)


def _listed(number, kind, name, **fields):
    return {"id": f"11111111-0000-0000-0000-{number:012}", "resourceType": kind, "name": name, **fields}


_LEDGER = _listed(1, "AssetType", "Ledger")
LISTING = {
    "total": 5,
    "results": [
        _LEDGER,
        _listed(2, "AssetType", "Subledger", parent=_LEDGER),
        _listed(3, "SingleValueListAttributeType", "Tier", allowedValues=["Gold", "Silver"]),
        _listed(4, "RelationType", None, sourceType=_LEDGER, role="feeds", coRole="is fed by", targetType=_LEDGER),
        _listed(5, "Status", "Audited"),
    ],
}
