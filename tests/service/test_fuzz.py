"""Schemathesis over our own OpenAPI file."""

import os
import subprocess
import sys

from importer.service.testing import running_server
from tests.support import FIXTURES, ok

EXAMPLES = 30 if os.environ.get("HYPOTHESIS_PROFILE") == "thorough" else 4


def test_no_request_gets_a_server_error(postgres_server, tmp_path):
    """On PostgreSQL, which refuses more values than SQLite does."""
    with running_server(postgres_server.url(postgres_server.create())) as server:
        ok(server.catalog.run(FIXTURES / "warehouse.json"))
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
        options = f"--checks not_a_server_error --phases fuzzing --max-examples {EXAMPLES} --seed 1 --no-shrink".split()
        options += ["--auth", ":".join(server.auth), "--include-path-regex", "^/(rest|health|metrics)"]
        options += ["--suppress-health-check", "all", "--generation-database", "none"]
        options += ["--warnings", "off", "--request-timeout", "120"]
        run = subprocess.run(command + options, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert run.returncode == 0, run.stdout + run.stderr + server.log.read_text()
        assert "Traceback" not in server.log.read_text()
