import re
import subprocess
import sys

import pytest

from importer import Catalog
from tests import transcripts
from tests.support import ROOT, ok

DOCS = ROOT / "docs"
GUIDES = [DOCS / "tutorial.md", *sorted(DOCS.glob("how-to/*.md"))]
REFERENCE = [ROOT / "README.md", *sorted(set(DOCS.glob("*.md")) - set(GUIDES))]
PAGES = sorted({*ROOT.glob("*.md"), *DOCS.rglob("*.md")})


def text(page):
    return page.read_text(encoding="utf-8")


def blocks(page, language):
    return [block.text for block in transcripts.blocks(text(DOCS / page)) if block.language == language]


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


@each(GUIDES)
def test_a_guide_works_as_written(page, tmp_path):
    assert transcripts.follow(text(page), tmp_path, {"console", "sh"}) > 0


@each([page for page in REFERENCE if "```console" in text(page)])
def test_the_transcripts_of_a_reference_page_are_true(page, tmp_path):
    assert transcripts.follow(text(page), tmp_path, {"console"}) > 0


@pytest.mark.parametrize(
    ("transcript", "complaint"),
    [
        ("$ echo one\ntwo", "The page shows"),
        ("$ echo one two\none", "The page shows"),
        ("$ echo one two\n... three ...", "The page shows"),
        ("$ cat fixtures/absent.json", "exited with 1"),
        ("$ true  # exits with 3", "exited with 0"),
    ],
)
def test_a_false_transcript_fails(tmp_path, transcript, complaint):
    with pytest.raises(AssertionError, match=complaint):
        transcripts.follow(f"```console\n{transcript}\n```\n", tmp_path, {"console"})


def run_python_example(page, folder, monkeypatch):
    transcripts.copy_fixtures(folder)
    monkeypatch.chdir(folder)
    scope = {}
    exec(blocks(page, "python")[0], scope)
    return scope


def test_the_python_example_runs(tmp_path, monkeypatch):
    assert len(run_python_example("python.md", tmp_path, monkeypatch)["catalog"].jobs()) == 2


def test_the_python_example_for_questions_runs(tmp_path, monkeypatch):
    ok(Catalog(tmp_path / "catalog.db").sync("warehouse", ROOT / "fixtures" / "warehouse.json"))
    assert run_python_example("questions.md", tmp_path, monkeypatch)["undocumented"]


def test_the_python_example_for_tables_runs(tmp_path, monkeypatch):
    ok(run_python_example("spreadsheets.md", tmp_path, monkeypatch)["report"])
    assert (tmp_path / "all.xlsx").stat().st_size


def test_the_example_of_a_web_page_runs(tmp_path):
    """In a process of its own, since it adds to the navigation of every server."""
    before = "from fastapi import Response; from importer.service.web import pages, visits; template_folder = '.'"
    after = "print(router.routes[0].path, pages.templates.get_template('things.html').render())"
    (tmp_path / "things.html").write_text("All things")
    program = "\n".join([before, blocks("web.md", "python")[0], after])
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True) == "/things All things\n"


@each(REFERENCE)
def test_examples_read_files_that_a_clone_has(page, tmp_path):
    """Transcripts are left out, since they are run."""
    transcripts.copy_fixtures(tmp_path)
    examples = [block for block in transcripts.blocks(text(page)) if block.language in ("sh", "python", "yaml")]
    made = {block.title for block in transcripts.blocks(text(page))}
    for block in examples:
        made |= set(re.findall(r'(?:> |-o |open\(")([\w./-]+)', block.text))
        folder = tmp_path / "fixtures" / "feeds" if block.language == "yaml" else tmp_path
        files = set(re.findall(r"[\w./-]+\.(?:jsonl?|csv|xlsx|yaml|sql)\b", block.text))
        assert [file for file in files - made if not (folder / file).exists()] == []


def test_the_json_examples_load(lite, tmp_path):
    for page, verb in (("commands.md", lite.run), ("model.md", lite.load_model)):
        (tmp_path / "example.json").write_text(blocks(page, "json")[0], encoding="utf-8")
        ok(verb(tmp_path / "example.json"))


def test_every_problem_code_is_in_the_manual():
    source = "".join(map(text, (ROOT / "importer").rglob("*.py")))
    manual = "".join(map(text, DOCS.glob("*.md")))
    codes = set(re.findall(r'\b(?:Problem|Fault|Pending|job\.warn)\(\s*"([a-z-]+)",', source))
    assert "not-found" in codes
    assert [code for code in codes if f"`{code}`" not in manual] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", text(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each(PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", text(page)):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{target.name} has no heading for #{anchor}"


def test_the_readme_lists_every_page():
    pages = [page.relative_to(ROOT).as_posix() for page in DOCS.rglob("*.md")]
    assert [page for page in pages if f"]({page})" not in text(ROOT / "README.md")] == []


@each([DOCS / "architecture.md", ROOT / "CONTRIBUTING.md"])
def test_the_code_that_a_page_names_exists(page):
    paths = set(re.findall(r"(?<=[` ])\w[\w/.]*(?:/|\.py|\.json|\.toml)(?=[` :\n])", text(page)))
    assert any(path.endswith("sync/guard.py") for path in paths)
    assert [path for path in paths if not (ROOT / path).exists() and not (ROOT / "importer" / path).exists()] == []

    modules = [text(path) for path in (ROOT / "importer").rglob("*.py")]
    for name, method in set(re.findall(r"`([A-Z][a-z]\w+)(?:\.(\w+))?`", text(page))):
        definition = rf"^class {name}\b" + (rf".*^    def {method}\(" if method else "")
        assert any(re.search(definition, module, flags=re.MULTILINE | re.DOTALL) for module in modules), (name, method)
