import re

from tests.support import ROOT, ok

DOCS = ROOT / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), flags=re.DOTALL)


def test_the_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scope = {}
    exec(blocks("python.md", "python")[0], scope)
    assert len(scope["catalog"].jobs()) == 2


def test_the_json_examples_load(lite, tmp_path):
    for page, verb in (("commands.md", lite.run), ("model.md", lite.load_model)):
        (tmp_path / "example.json").write_text(blocks(page, "json")[0], encoding="utf-8")
        ok(verb(tmp_path / "example.json"))


def test_every_problem_code_is_in_the_manual():
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "importer").rglob("*.py"))
    manual = "".join(path.read_text(encoding="utf-8") for path in DOCS.glob("*.md"))
    codes = set(re.findall(r'\b(?:Problem|Fault|Pending|job\.warn)\(\s*"([a-z-]+)",', source))
    assert "not-found" in codes
    assert [code for code in codes if f"`{code}`" not in manual] == []


def test_links_lead_somewhere():
    pages = [ROOT / "README.md", *DOCS.glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8"))]
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
