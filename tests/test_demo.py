import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support import FIXTURES, ROOT


def processes_in(folder):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # it has ended meanwhile
            found += [process.name] * ((process / "cwd").readlink() == folder)
    return found


@pytest.mark.parametrize("is_broken", [False, True])
def test_the_demo_pushes_and_undoes_and_leaves_nothing_behind_even_if_it_fails(tmp_path, is_broken):
    clone, temporary = tmp_path / "clone", tmp_path / "tmp"
    temporary.mkdir()
    for folder in (FIXTURES, ROOT / "scripts"):
        shutil.copytree(folder, clone / folder.name)
    shutil.copy(ROOT / "Makefile", clone)
    programs = Path(sys.executable).parent
    command = ["make", "demo", "--no-print-directory", "--old-file=.venv/.runtime", f"BIN={programs}"]
    if is_broken:
        (clone / "fixtures" / "warehouse-next-night.json").write_text("[")
        command = ["scripts/demo-tenant.sh"]
    own = {"COLLIBRA_USER": "someone", "COLLIBRA_PASSWORD": "their own"}  # with the demo's token, one way too many
    env = os.environ | own | {"TMPDIR": str(temporary), "PATH": f"{programs}:{os.environ['PATH']}"}

    done = subprocess.run(command, cwd=clone, env=env, capture_output=True, encoding="utf-8", check=False)

    assert "$ importer sync" in done.stdout, done.stderr
    assert (done.returncode == 0) == done.stdout.endswith("what it held before the push.\n") == (not is_broken)
    assert (
        'attributes.Row Count: ["912345"] -> ["913002"]' in done.stdout.partition("$ importer push")[2]
    ) != is_broken
    assert (list(temporary.iterdir()), processes_in(clone)) == ([], [])
    assert {path.name for path in clone.iterdir()} - {"build"} == {"Makefile", "fixtures", "scripts"}
