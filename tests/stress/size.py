"""How hard to push. `IMPORTER_STRESS=full` asks for everything, and `IMPORTER_STRESS_SEED` for other random choices."""

import os

import pytest

FULL = os.environ.get("IMPORTER_STRESS") == "full"
SEED = os.environ.get("IMPORTER_STRESS_SEED", "1")


full_only = pytest.mark.skipif(not FULL, reason="only in the full stress")


def sized(quick, full):
    return full if FULL else quick


both_databases_in_full = pytest.mark.parametrize(
    "databases", sized(["sqlite"], ["sqlite", "postgresql"]), indirect=True
)
