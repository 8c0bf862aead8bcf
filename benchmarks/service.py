"""The service under load: its memory during a large upload, its latency during a large job, and its writes."""

import json
import random
import re
import time
from collections import defaultdict
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import click

from benchmarks import generate
from benchmarks.figures import table, times, verdict
from benchmarks.workbench import FULL_SIZE, Workbench, expect
from importer.service.testing import Server, running_server

MOST_MEGABYTES = 300
MOST_MILLISECONDS = 100
MOST_READS_FOR_A_WRITE = 10
MOST_IMPORTS_FOR_A_BULK = 3
BULK_SIZE = 1000
_PAUSE_SECONDS = 0.02
_TABLE = "00000000-0000-0000-0000-000000031007"
_DESCRIPTION = "00000000-0000-0000-0000-000000003114"


def peak_megabytes(pid: int | str) -> list[float]:
    """Of a process, and then of each of its living descendants."""
    kilobytes = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    children = (child for file in Path(f"/proc/{pid}/task").glob("*/children") for child in file.read_text().split())
    return [int(kilobytes[0]) * 1024 / 1e6, *(peak for child in children for peak in peak_megabytes(child))]


def upload(server: Server, folder: Path, megabytes: int) -> list[str]:
    path = folder / "upload.bin"
    with path.open("wb") as file:
        file.writelines(random.Random(number).randbytes(10**6) for number in range(megabytes))
    with server.client(timeout=None) as client, path.open("rb") as file:
        start = time.perf_counter()
        [stored] = client.post("/files", files={"file": file}).raise_for_status().json()
        seconds = time.perf_counter() - start
        with client.stream("GET", f"/files/{stored['id']}") as download:
            expect("the bytes stored", sum(map(len, download.iter_bytes())), megabytes * 10**6)
    path.unlink()
    http, *worker = peak_megabytes(server.process.pid)
    both = http + sum(worker)
    return [
        f"{seconds:.1f} s",
        f"{http:.0f} MB",
        f"{both:.0f} MB (≤ {MOST_MEGABYTES}: {verdict(both <= MOST_MEGABYTES)})",
    ]


def latencies(server: Server, bench: Workbench) -> dict[str, list[float]]:
    """Milliseconds, while a job adds as many assets again as the catalog holds."""
    expect("the first import", server.catalog.run(bench.warehouse(bench.size)).result, "success")
    assets = generate.assets(bench.size, schema="finance")
    second = generate.write_json(bench.folder / "second.json", generate.commands(assets))
    chance = random.Random(1)
    names = chance.sample([asset.name for asset in generate.assets(bench.size)], 500)
    taken = defaultdict(list)
    with server.client() as client, second.open("rb") as file:

        def timed(case: str, path: str, **parameters: str) -> dict:
            time.sleep(_PAUSE_SECONDS)
            start = time.perf_counter()
            response = client.get(path, params=parameters).raise_for_status()
            taken[case].append((time.perf_counter() - start) * 1000)
            return json.loads(response.content)

        job = client.post("/import/json-job", files={"file": file}).raise_for_status().json()
        while "endDate" not in (job := timed("poll the job", f"/jobs/{job['id']}")):
            name = chance.choice(names)
            [found] = timed("asset by exact name", "/assets", name=name, nameMatchMode="EXACT")["results"]
            expect("the asset", timed("asset by id", f"/assets/{found['id']}")["name"], name)
    expect("the job", job["result"], "SUCCESS")
    return taken


def writes(server: Server) -> list[list[str]]:
    """On an idle server. Each case takes turns with what it is compared to."""
    taken = defaultdict(list)
    with server.client() as client:

        def timed(case: str, method: str, path: str, body: object = None) -> Any:
            start = time.perf_counter()
            response = client.request(method, path, json=body).raise_for_status()
            taken[case].append((time.perf_counter() - start) * 1000)
            return response.json() if response.content else None

        community = client.post("/communities", json={"name": "Writes"}).raise_for_status().json()
        body = {"name": "Writes", "communityId": community["id"], "typePublicId": "PhysicalDataDictionary"}
        domain = client.post("/domains", json=body).raise_for_status().json()["id"]
        place = {"domainId": domain, "typeId": _TABLE}
        for number in range(50):
            id = timed("add an asset", "POST", "/assets", {"name": f"single {number}", **place})["id"]
            body = {"assetId": id, "typeId": _DESCRIPTION, "value": "text"}
            attribute = timed("add an attribute", "POST", "/attributes", body)["id"]
            timed("change an attribute", "PATCH", f"/attributes/{attribute}", {"value": "other text"})
            timed("tag an asset", "POST", f"/assets/{id}/tags", {"tagNames": [f"tag {number}"]})
            timed("rename an asset", "PATCH", f"/assets/{id}", {"name": f"renamed {number}"})
            expect("the name", timed("read", "GET", f"/assets/{id}")["name"], f"renamed {number}")
            timed("remove an asset", "DELETE", f"/assets/{id}")
        for turn in range(7):
            names = [f"asset {turn} {number}" for number in range(BULK_SIZE)]
            added = timed("bulk", "POST", "/assets/bulk", [{"name": f"bulk {name}", **place} for name in names])
            expect("the assets added", len(added), BULK_SIZE)
            identifiers = ({"name": f"imported {name}", "domain": {"id": domain}} for name in names)
            commands = [{"resourceType": "Asset", "identifier": one, "type": {"id": _TABLE}} for one in identifiers]
            start = time.perf_counter()
            job = client.post("/import/json-job", files={"file": json.dumps(commands)}).raise_for_status().json()
            while "endDate" not in (job := client.get(f"/jobs/{job['id']}").json()):
                time.sleep(0.005)
            taken["import"].append((time.perf_counter() - start) * 1000)
            expect("the job", job["result"], "SUCCESS")

    medians = {case: median(milliseconds) for case, milliseconds in taken.items()}

    def row(case: str, own: float, other_case: str, other: float, most: int) -> list[str]:
        target = f"{times(own / other)} (≤ {most}: {verdict(own / other <= most)})"
        return [case, f"{own:.1f} ms", f"{other_case}: {other:.1f} ms", target]

    read, bulk, imported = (medians.pop(case) for case in ("read", "bulk", "import"))
    return [
        *(row(case, own, "reading one asset", read, MOST_READS_FOR_A_WRITE) for case, own in medians.items()),
        row(f"add {BULK_SIZE:,} assets in a bulk", bulk, "importing them", imported, MOST_IMPORTS_FOR_A_BULK),
    ]


def spread(milliseconds: list[float]) -> list[str]:
    slow = quantiles(milliseconds, n=20, method="inclusive")[-1]
    target = f"{slow:.0f} ms (≤ {MOST_MILLISECONDS}: {verdict(slow <= MOST_MILLISECONDS)})"
    return [str(len(milliseconds)), f"{median(milliseconds):.0f} ms", target]


@click.command(context_settings={"show_default": True})
@click.option("--size", default=FULL_SIZE, type=click.IntRange(min=10_000), help="Commands in the job.")
@click.option("--megabytes", default=500, type=click.IntRange(1, 1000), help="The size of the upload.")
@click.option(
    "--database",
    "databases",
    multiple=True,
    default=["SQLite", "PostgreSQL"],
    type=click.Choice(["SQLite", "PostgreSQL"], False),
)
def main(size: int, megabytes: int, databases: tuple[str, ...]) -> None:
    """Measure `importer serve`, with its worker, over loopback."""
    uploads, requests, written = [], [], []
    with Workbench(size, 1, 1, databases) as bench:
        for database in databases:
            with bench.empty(database) as url, running_server(url) as server:
                uploads.append([database, *upload(server, bench.folder, megabytes)])
                requests += [[database, case, *spread(taken)] for case, taken in latencies(server, bench).items()]
                written += [[database, *row] for row in writes(server)]
    print(f"Uploading {megabytes} MB, and the peak memory once it has been read back:\n")
    print(table(["Database", "Upload", "HTTP process", "With the worker"], uploads))
    print(f"\nRequests to a catalog of {size:,} assets, during a job of {size:,} commands:\n")
    print(table(["Database", "Request", "Samples", "Median", "95th percentile"], requests))
    print(f"\nWrites to the idle server afterwards, with {2 * size:,} assets:\n")
    print(table(["Database", "Write", "Median", "Compared with", "Ratio"], written))


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.service")
