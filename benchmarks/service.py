"""The service under load: its memory during a large upload, and its latency during a large job."""

import json
import random
import re
import time
from collections import defaultdict
from pathlib import Path
from statistics import median, quantiles

import click

from benchmarks import generate
from benchmarks.figures import table, verdict
from benchmarks.workbench import FULL_SIZE, Workbench, expect
from importer.service.testing import Server, running_server

MOST_MEGABYTES = 300
MOST_MILLISECONDS = 100
_PAUSE_SECONDS = 0.02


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
    uploads, requests = [], []
    with Workbench(size, 1, 1, databases) as bench:
        for database in databases:
            with bench.empty(database) as url, running_server(url) as server:
                uploads.append([database, *upload(server, bench.folder, megabytes)])
                requests += [[database, case, *spread(taken)] for case, taken in latencies(server, bench).items()]
    print(f"Uploading {megabytes} MB, and the peak memory once it has been read back:\n")
    print(table(["Database", "Upload", "HTTP process", "With the worker"], uploads))
    print(f"\nRequests to a catalog of {size:,} assets, during a job of {size:,} commands:\n")
    print(table(["Database", "Request", "Samples", "Median", "95th percentile"], requests))


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.service")
