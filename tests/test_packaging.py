"""Installed outside the checkout, the program finds its schemas, model and migrations."""

import json
import os
import shutil
import subprocess
import sys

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
