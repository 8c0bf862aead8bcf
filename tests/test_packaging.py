"""Installed outside the checkout, the program finds its schemas, model and migrations."""

import json
import os
import shutil
import subprocess
import sys
from importlib.metadata import distributions, metadata

import pytest

from tests.support import FIXTURES, ROOT, unavailable


def wheel(source, folder):
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, source], check=True)
    return next(folder.glob("*.whl"))


def git_url(source, folder):
    if not shutil.which("git"):
        unavailable("git is not installed")
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "test"]):
        subprocess.run([*git, *step], check=True)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_the_installed_program_runs(tmp_path, package):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "__pycache__"))
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, package(source, tmp_path)],
        check=True,
    )
    shutil.rmtree(source)
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    where = subprocess.check_output(
        [sys.executable, "-c", "import importer; print(importer.__file__)"], text=True, **options
    )
    assert where.startswith(str(site))
    report = subprocess.check_output(
        [site / "bin" / "importer", "run", FIXTURES / "warehouse.json", "--json"], **options
    )
    assert json.loads(report)["summary"]["Asset"]["added"] == 10
    [installed] = distributions(path=[str(site)])
    assert installed.name == "catalog-importer"
    assert installed.version in subprocess.check_output([site / "bin" / "importer", "--version"], text=True, **options)


@pytest.mark.parametrize(
    ("missing", "arguments", "extra"),
    [
        ("uvicorn", ["serve"], "service"),
        ("psycopg", ["--db", "postgresql:///catalog", "jobs"], "postgres"),
        ("duckdb", ["feed", "init", "duckdb:///shop.duckdb"], "duckdb"),
    ],
)
def test_a_missing_extra_is_named_with_the_distribution(tmp_path, missing, arguments, extra):
    program = f"import sys; sys.modules[{missing!r}] = None; from importer.cli.main import main; main()"
    result = subprocess.run([sys.executable, "-c", program, *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert f"pip install 'catalog-importer[{extra}]'" in result.stderr
    assert extra in metadata("catalog-importer").get_all("Provides-Extra")
