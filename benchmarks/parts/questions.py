"""Questions to a running server, among 10,000 assets and among a million. Both catalogs give the same answers."""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from statistics import median
from typing import NamedTuple

import httpx

from benchmarks import generate
from benchmarks.figures import Figures, at_most, table
from benchmarks.workbench import Workbench, counted, expect
from importer import Catalog
from importer.service.testing import running_server

MOST_GROWTH = 5
HOPS = 5
_SAMPLES = 15
_LAYERS, _TABLES_PER_LAYER = 7, 3
_USES, _TARGETS = "00000000-0000-0000-0000-000000007004:TARGET", "00000000-0000-0000-0000-000000007069:SOURCE"
_SMALLEST = 2 + 1 + _LAYERS * _TABLES_PER_LAYER * (generate.COLUMNS_PER_TABLE + 1)


class Site(NamedTuple):
    pages: httpx.Client
    """Signed in."""
    ids: dict[str, str]
    """Of the first asset of each type."""


def _lineage_page(site: Site, type: str, assets: int) -> None:
    page = site.pages.get(f"/catalog/{site.ids[type]}/lineage", params={"direction": "downstream", "depth": HOPS})
    expect(f"the assets downstream of the first {type}", page.raise_for_status().text.count("data-node="), 1 + assets)


def _search_page(site: Site, first: str, **fields: str) -> None:
    """`first` is a pattern for the name of the best match."""
    page = site.pages.get("/catalog", params=fields).raise_for_status().text
    names = re.findall(r'<th scope="row">\s*<a [^>]*>([^<]*)', page) or [""]
    expect(f"whether {names[0]} is the first match of {fields}", bool(re.fullmatch(first, names[0])), True)


_FIRST_TABLE = [*generate.assets(len(generate.CONTAINERS) + 2)][-1].name
_WITHIN_REACH = 2 + (HOPS - 1) * _TABLES_PER_LAYER
QUESTIONS: dict[str, Callable[[Site], None]] = {
    f"a table's lineage page, {HOPS} hops": lambda site: _lineage_page(site, "Table", _WITHIN_REACH),
    f"a column's lineage page, {HOPS} hops": lambda site: _lineage_page(site, "Column", _WITHIN_REACH),
    "a search for a table's name": lambda site: _search_page(site, _FIRST_TABLE, q=_FIRST_TABLE),
    "a search for part of every name": lambda site: _search_page(site, "sales.*", q="ale"),
    "a search for words in half of all descriptions": lambda site: _search_page(site, "sales.+", q="source system"),
    "a search among undocumented columns": lambda site: _search_page(
        site, r".*\.amount_.*", q="amount", type="Column", missing="Description"
    ),
    "a search that finds nothing": lambda site: _search_page(site, "", q="zurich umsatz"),
    "a search for two common words that never meet": lambda site: _search_page(site, "", q="amount region"),
}
"""Each asks once, and checks the answer."""


def run(bench: Workbench) -> Figures:
    sizes = small, large = [max(bench.scaled(size), _SMALLEST) for size in (10_000, 1_000_000)]
    files = {size: generate.write_json(bench.folder / f"lineage{size}.json", _commands(size)) for size in sizes}
    rows = []
    for database in bench.databases:
        taken = defaultdict(list)
        with ExitStack() as stack:
            sites = {}
            for size in sizes:
                url = stack.enter_context(bench.empty(database))
                counted(url, "run", files[size], added=size - len(generate.CONTAINERS))
                Catalog(url).update_search_index()  # or the first searches would overtake the worker
                sites[size] = stack.enter_context(_served(url))
            for question, ask in QUESTIONS.items():
                for _ in range(1 + _SAMPLES * bench.rounds):
                    for size, site in sites.items():  # in turns, so that both meet the same noise
                        start = time.perf_counter()
                        ask(site)
                        taken[question, size].append((time.perf_counter() - start) * 1000)
        for question in QUESTIONS:
            less, more = (median(taken[question, size][1:]) for size in sizes)  # the first compiles the templates
            rows.append([database, question, f"{less:.1f} ms", f"{more:.1f} ms", at_most(more / less, MOST_GROWTH)])
    headers = ["Database", "Question", f"Among {small:,}", f"Among {large:,}", "Time grows (target)"]
    return Figures(f"{table(headers, rows)}\n\nMedians of {_SAMPLES * bench.rounds} requests.")


def _commands(size: int) -> Iterator[generate.Command]:
    """The usual warehouse, all of it in pipelines. A table, and each of its columns, reads two of the layer before."""
    yield from generate.CONTAINERS
    tables: list[list[str]] = []  # of this pipeline: each one's name, and then its columns'
    for asset in generate.assets(size):
        command = generate.command(asset)
        if asset.type == "Table":
            tables = [*tables, []] if len(tables) < _LAYERS * _TABLES_PER_LAYER else [[]]
        if tables:
            layer, place = divmod(len(tables) - 1, _TABLES_PER_LAYER)
            if layer:
                before = tables[(layer - 1) * _TABLES_PER_LAYER : layer * _TABLES_PER_LAYER]
                sources = [generate.reference(before[at][len(tables[-1])]) for at in (place, place - 1)]
                command["relations"][_USES if asset.type == "Table" else _TARGETS] = sources
            tables[-1].append(asset.name)
        yield command


@contextmanager
def _served(url: str) -> Iterator[Site]:
    with running_server(url) as server, httpx.Client(base_url=server.url, timeout=None, trust_env=False) as pages:
        pages.post("/sign-in", data={"name": server.username, "secret": server.password})
        domain = generate.DOMAIN["name"]
        first = generate.assets(len(generate.CONTAINERS) + 3)
        yield Site(pages, {one.type: server.catalog.show(domain=domain, asset=one.name)["id"] for one in first})
