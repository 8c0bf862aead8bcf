"""Builds fixtures/dbt with real dbt, and saves its artifacts. `make dbt-fixture` runs this with dbt installed."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PROJECT = Path(__file__).parents[1] / "fixtures" / "dbt"
DBT = Path(sys.executable).with_name("dbt")
OFFLINE = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "DBT_VERSION_CHECK": "false"}


def save(name: str, build: Path) -> None:
    """Without the build's folder, and without the macros, docs and tests' SQL, which are dbt's own text."""
    artifact = json.loads((build / "target" / name).read_text(encoding="utf-8").replace(str(build), "."))
    if name == "manifest.json":
        artifact |= {"macros": {}, "docs": {}}
        for node in artifact["nodes"].values():
            if "test_metadata" in node:
                node["compiled_code"] = ""
    (PROJECT / "target").mkdir(exist_ok=True)
    (PROJECT / "target" / name).write_text(json.dumps(artifact, indent=1) + "\n", encoding="utf-8")


with tempfile.TemporaryDirectory() as folder:
    build = Path(folder).resolve() / "bakery"
    shutil.copytree(PROJECT, build, ignore=shutil.ignore_patterns("target"))
    for command in (["deps"], ["build"], ["docs", "generate"]):
        subprocess.run([DBT, *command], cwd=build, env=os.environ | OFFLINE, check=True)
    save("manifest.json", build)
    save("catalog.json", build)
