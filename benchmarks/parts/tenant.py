"""Pull and push against our own server in the part of a tenant: requests, memory and time, at two sizes."""

import os
import random
import uuid
from collections.abc import Iterator
from typing import Any, NamedTuple
from unittest import mock

from prometheus_client.parser import text_string_to_metric_families

from benchmarks import generate
from benchmarks.figures import Figures, megabytes, seconds, table, verdict, within
from benchmarks.processes import Cost
from benchmarks.workbench import Costs, Workbench, counted, expect, job
from importer import Catalog
from importer.service.testing import Server, running_server

MOST_REQUESTS_TO_PULL, MOST_MEGABYTES, MOST_REQUESTS_TO_PUSH = 3000, 300, 100
CHANGED = 10
FIRST_PULL, SECOND_PULL = "first pull", "pull with nothing new"
IDLE_PUSH, SMALL_PUSH = "push after a sync that changes nothing", f"push after a sync that changes {CHANGED} assets"

_TAGS = [f"topic-{number}" for number in range(50)]
_USERS = [{"id": str(uuid.uuid5(uuid.NAMESPACE_OID, str(n))), "name": f"steward{n}"} for n in range(100)]


class Measured(NamedTuple):
    database: str
    assets: int
    case: str
    requests: int
    cost: Cost


def run(bench: Workbench) -> Figures:
    measured = []
    for assets in (bench.scaled(20_000), bench.size):
        with bench.empty("SQLite") as url:
            contents = _fill(bench, Catalog(url), assets)
            with running_server(url, strict=True) as server, mock.patch.dict(os.environ, _signing_in_to(server), True):
                for database in bench.databases:
                    measured += _round(bench, server, database, assets)
    rows = map(_row, sorted(measured, key=lambda one: bench.databases.index(one.database)))
    figures = table(["Working copy", "Assets", "Job", "Requests (target)", "Time", "Memory (target)"], rows)
    return Figures(f"{figures}\n\nThe larger tenant also has {contents}.")


def _fill(bench: Workbench, tenant: Catalog, assets: int) -> str:
    """The warehouse under its external ids, and what stewards have added to it. Returns what that is, in words."""
    warehouse, chance = _assets(assets), random.Random(1)
    tags = owners = 0

    def curated() -> Iterator[generate.Command]:
        nonlocal tags, owners
        yield from generate.CONTAINERS
        for asset in warehouse:
            command = generate.command(asset, external=True)
            if asset.type == "Table" or chance.random() < 0.15:
                command["tags"] = chance.sample(_TAGS, chance.randint(1, 3))
                tags += len(command["tags"])
            if asset.type == "Table" or chance.random() < 0.02:
                people = chance.sample(_USERS, chance.randint(1, 2))
                command["responsibilities"] = {"Owner": [{"user": {"id": one["id"]}} for one in people]}
                owners += len(people)
            yield command

    tenant.load_model({"users": _USERS}).raise_for_errors()
    tenant.run(generate.write_json(bench.folder / "tenant.json", curated())).raise_for_errors()
    attributes = sum(len(asset.attributes) for asset in warehouse)
    return (
        f"{attributes:,} attributes, {assets - 1:,} relations, {assets:,} mappings,"
        f" {tags:,} uses of {len(_TAGS)} tags, and {owners:,} responsibilities"
    )


def _assets(count: int) -> list[generate.Asset]:
    return list(generate.assets(count + len(generate.CONTAINERS)))


def _signing_in_to(server: Server) -> dict[str, str]:
    """The environment, without the developer's own credentials."""
    others = {name: value for name, value in os.environ.items() if not name.startswith("COLLIBRA_")}
    return others | {"COLLIBRA_USER": server.username, "COLLIBRA_PASSWORD": server.password}


def _round(bench: Workbench, server: Server, database: str, assets: int) -> Iterator[Measured]:
    with bench.empty(database) as url:

        def measure(case: str, *arguments: str, **changes: int) -> Measured:
            before = _requests(server)
            cost, report = job(url, *arguments)
            expect(f"the changes of the {case}", _changes(report), changes)
            Costs().add((database, case, assets), cost)
            return Measured(database, assets, case, _requests(server) - before, cost)

        added = {"Community": 1, "Domain": 1, "Asset": assets, "Relation": assets - 1, "Mapping": assets}
        yield measure(FIRST_PULL, "pull", server.url, **added)
        yield measure(SECOND_PULL, "pull")
        source = bench.warehouse(assets + len(generate.CONTAINERS), external=True)
        counted(url, "sync", "warehouse", source, unchanged=assets)
        yield measure(IDLE_PUSH, "push")

        warehouse = _assets(assets)
        changed = warehouse[:: assets // CHANGED][:CHANGED]
        for asset in changed:
            asset.attributes["Description"] = "Described anew."
        source = generate.write_json(bench.folder / "changed.json", generate.commands(warehouse, external=True))
        counted(url, "sync", "warehouse", source, updated=CHANGED)
        yield measure(SMALL_PUSH, "push", Asset=CHANGED)
    for asset in changed:
        arrived = server.catalog.show(external=("DWH", asset.name))["attributes"]["Description"]
        expect("a description on the tenant", arrived, [{"value": "Described anew."}])
    server.catalog.undo("last").raise_for_errors()  # the next database starts from the same tenant


def _changes(report: dict[str, Any]) -> dict[str, int]:
    totals = {kind: sum(counts.values()) - counts["unchanged"] for kind, counts in report["summary"].items()}
    return {kind: total for kind, total in totals.items() if total}


def _requests(server: Server) -> int:
    """As the server counts them, so that retries and polls are among them."""
    with server.client() as client:
        text = client.get(f"{server.url}/metrics").raise_for_status().text
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    counts = (one for one in samples if one.name == "importer_request_seconds_count")
    return int(sum(one.value for one in counts if one.labels["handler"] != "metrics"))


def _row(one: Measured) -> list[str]:
    is_pull = one.case in (FIRST_PULL, SECOND_PULL)
    most = MOST_REQUESTS_TO_PULL if is_pull else MOST_REQUESTS_TO_PUSH if one.case == SMALL_PUSH else 1
    requests = f"{one.requests:,} (< {most:,}: {verdict(one.requests < most)})"
    memory = within(one.cost, MOST_MEGABYTES) if is_pull else megabytes(one.cost)
    return [one.database, f"{one.assets:,}", one.case, requests, seconds(one.cost), memory]
