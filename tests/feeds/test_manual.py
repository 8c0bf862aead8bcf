"""The manual's examples run as they stand."""

import re
import shutil
import sqlite3
from contextlib import closing

import pytest
import yaml

from importer.feeds.plugin.discovery import type_names
from tests.support import FIXTURES, ROOT, changes, names, ok

MANUAL = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("feeds*.md"))
BLOCKS = re.findall(r"```yaml\n(feed:.*?)```", MANUAL, flags=re.DOTALL)
EXAMPLES = {yaml.safe_load(block)["source"]["type"]: block for block in BLOCKS if "enrich:" not in block}
ASSETS = {
    "csv": ["Churn", "Customer", "Lead"],
    "excel": ["Churn", "Customer", "Lead"],
    "json": ["Monthly revenue", "Pipeline"],
    "jsonl": ["Orders", "Returns"],
    "yaml": ["customers", "payments"],
    "rest": ["sales.orders", "sales.orders.total"],
    "sql": ["Kettle", "Teapot"],
    "schema": ["orders", "products"],
    "cdc": ["General ledger"],
    "openlineage": [
        *["sales.sum_revenue", "public", "public.orders", "public.orders.amount"],
        *["public.revenue", "public.revenue.total"],
    ],
    "dbt": 55,  # test_dbt.py names them
}


def warehouse(request):
    if request.path == "/api/tables/1/columns":
        return [{"name": "total"}]
    tables = [{"id": 1, "schema": "sales", "name": "orders", "labels": ["core"]}, {"id": 2, "kind": "temp"}]
    return {"items": tables if request.query.get("offset") == "0" else []}


@pytest.mark.parametrize("type", type_names())
def test_each_source_has_a_working_example(lite, tmp_path, server, monkeypatch, type):
    shutil.copytree(FIXTURES / "feeds", tmp_path, dirs_exist_ok=True)
    with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
        connection.executescript((tmp_path / "shop.sql").read_text())
    server.answer = warehouse
    monkeypatch.setenv("DWH_TOKEN", "a-token")
    feed = tmp_path / "feed.yaml"
    example = EXAMPLES[type].replace("https://dwh.example.com", server.url).replace("../dbt", str(FIXTURES / "dbt"))
    feed.write_text(example, encoding="utf-8")

    assert ok(lite.feeds.run(feed)).problems == []
    assert ASSETS[type] in (names(lite), len(names(lite)))
    assert changes(ok(lite.feeds.run(feed))) == {}


def test_the_example_that_enriches(lite, tmp_path):
    shutil.copytree(FIXTURES / "feeds", tmp_path, dirs_exist_ok=True)
    for example in (EXAMPLES["jsonl"], next(block for block in BLOCKS if "enrich:" in block)):
        (tmp_path / "feed.yaml").write_text(example, encoding="utf-8")
        report = ok(lite.feeds.run(tmp_path / "feed.yaml"))
    assert (changes(report), report.problems) == ({"Asset": {"updated": 2}}, [])
