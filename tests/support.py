"""Short ways to write commands and to read results."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "fixtures"
EXAMPLES = ROOT.parent / "shared" / "examples"

needs_examples = pytest.mark.skipif(not EXAMPLES.is_dir(), reason="the vendors' examples are not beside the checkout")

PART_OF = "00000000-0000-0000-0000-000000007042"  # Column is part of Table
HOME = {"name": "D", "community": {"name": "C"}}


def unavailable(reason):
    """Skip for want of a program, except where all must run."""
    (pytest.fail if os.environ.get("IMPORTER_TESTS_REQUIRE_ALL") else pytest.skip)(reason)


def community(name, **fields):
    return {"resourceType": "Community", "identifier": {"name": name}, **fields}


def domain(name, community="C", **fields):
    identifier = {"name": name, "community": {"name": community}}
    return {"resourceType": "Domain", "identifier": identifier, "type": {"name": "Physical Data Dictionary"}, **fields}


BASE = [community("C"), domain("D")]


def ref(name, domain="D", community="C"):
    return {"name": name, "domain": {"name": domain, "community": {"name": community}}}


def pair(entity, system="S"):
    return {"externalSystemId": system, "externalEntityId": entity}


def asset(name, type="Table", domain="D", **fields):
    return {"resourceType": "Asset", "identifier": ref(name, domain), "type": type and {"name": type}, **fields}


def external(entity, name=None, type="Table", **fields):
    body = {"name": name or entity, "domain": HOME, "type": {"name": type}}
    return {"resourceType": "Asset", "identifier": pair(entity), **body, **fields}


def column(name, table, **fields):
    return asset(name, "Column", relations={f"{PART_OF}:TARGET": [ref(table)]}, **fields)


def mapping(identifier, **fields):
    return {"resourceType": "Mapping", "identifier": identifier, **fields}


def remove(command):
    return {"resourceType": command["resourceType"], "identifier": command["identifier"], "syncAction": "REMOVE"}


def ok(report):
    assert report.result == "success", "\n".join(map(str, report.problems))
    return report


def codes(report):
    return [problem.code for problem in report.errors]


def changes(report):
    """Such as {"Asset": {"added": 2}}; empty if nothing changed."""
    counts = {
        kind: {key: n for key, n in row.items() if n and key != "unchanged"} for kind, row in report.summary.items()
    }
    return {kind: row for kind, row in counts.items() if row}


def show(catalog, name, domain="D"):
    return catalog.show(community="C", domain=domain, asset=name)


def values(command, attribute):
    return [item["value"] for item in command.get("attributes", {}).get(attribute, [])]


def names(catalog, kind="Asset"):
    return [command["identifier"].get("name") for command in catalog.export() if command["resourceType"] == kind]


def relations(catalog):
    """(source, target) names."""
    return sorted(
        (command["identifier"]["name"], target["name"])
        for command in catalog.export()
        if command["resourceType"] == "Asset"
        for targets in command.get("relations", {}).values()
        for target in targets
    )


def write(path, commands):
    path.write_text(json.dumps(commands, indent=2), encoding="utf-8")
    return path


def cli(*arguments, **options):
    """Run the real program."""
    command = [sys.executable, "-m", "importer", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
