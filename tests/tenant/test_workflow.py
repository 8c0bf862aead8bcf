"""The steps of the manual's workflow file, with our server as the tenant and a script as `gh`."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import yaml

from tests import transcripts
from tests.support import BASE, ROOT, asset, external, names, remove, show, unavailable, values, write
from tests.tenant.support import text

PAGE = ROOT / "docs/how-to/review-in-a-pull-request.md"
BOT, HEAD, MERGE = "github-actions[bot]", "a" * 40, "b" * 40
BEFORE, MERGED, AFTER = (f"2026-01-0{day}T00:00:00Z" for day in (1, 2, 3))
GH = """#!/bin/bash
case "$*" in
  "pr comment 7 "*) cat > comment.md ;;
  *"/commits/$GITHUB_SHA/pulls") cat pulls.json ;;
  *"/issues/7/comments") echo '[]'; cat comments.json ;;
  *) exit 1 ;;
esac
"""


@pytest.fixture
def job(tenant, tmp_path):
    """Runs a job's named steps in a checkout, and returns the output of one that fails."""
    if not shutil.which("jq"):
        unavailable("jq is not installed")
    [block] = [block for block in transcripts.blocks(PAGE.read_text(encoding="utf-8")) if block.title]
    workflow = yaml.safe_load(block.text)
    (tmp_path / "imports").mkdir()
    (tmp_path / "gh").write_text(GH)
    (tmp_path / "gh").chmod(0o755)

    def run(name, **variables):
        temporary = Path(tempfile.mkdtemp(dir=tmp_path))
        (exported := temporary / "env").touch()
        environment = os.environ | {
            "PATH": os.pathsep.join([str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]]),
            "COLLIBRA_URL": tenant.server.url,
            "RUNNER_TEMP": str(temporary),
            "GITHUB_ENV": str(exported),
            "GITHUB_REPOSITORY": "acme/catalog",
            "GITHUB_SHA": MERGE,
            "NUMBER": "7",
            "COMMIT": HEAD,
        }
        for step in (step for step in workflow["jobs"][name]["steps"] if "name" in step):
            variables |= dict(line.split("=") for line in exported.read_text().splitlines())
            command = ["bash", "-eo", "pipefail", "-c", step["run"]]
            done = subprocess.run(
                command, cwd=tmp_path, env=environment | variables, capture_output=True, text=True, check=False
            )
            if done.returncode:
                return f"{step['name']}: {done.stdout}{done.stderr}"
        return None

    return run


def merged(folder, body, login=BOT, updated=BEFORE, head=HEAD):
    pull = {"number": 7, "merge_commit_sha": MERGE, "merged_at": MERGED, "head": {"sha": head}}
    (folder / "pulls.json").write_text(json.dumps([pull]))
    (folder / "comments.json").write_text(json.dumps([{"user": {"login": login}, "updated_at": updated, "body": body}]))


def test_only_what_was_reviewed_is_pushed(job, tenant, tmp_path):
    tenant.run(*BASE, asset("a", **text("old")), asset("gone"))
    commands = [asset("a", **text("new")), external("e", f"x\nPlan: `{'0' * 32}`"), remove(asset("gone"))]
    write(tmp_path / "imports/a.json", commands)
    assert (job("check"), job("plan", DELETE="yes")) == (None, None)
    comment = (tmp_path / "comment.md").read_text()
    assert "- Asset C > D > gone" in comment
    assert "Left out: 1 mapping" in comment

    for unreviewed in ({"login": "ada"}, {"updated": AFTER}, {"head": "c" * 40}):
        merged(tmp_path, comment, **unreviewed)
        assert "No plan was reviewed" in job("push", DELETE="yes")

    merged(tmp_path, comment)
    tenant.run(asset("a", **text("a steward's")))
    assert "title=plan::" in job("push", DELETE="yes")
    assert names(tenant.catalog) == ["a", "gone"]

    tenant.run(asset("a", tags=["unrelated"], **text("old")))
    assert job("push", DELETE="yes") is None
    assert (values(show(tenant.catalog, "a"), "Description"), len(names(tenant.catalog))) == (["new"], 2)
    assert "gone" not in names(tenant.catalog)
