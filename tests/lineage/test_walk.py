"""What counts as lineage, and the shapes that it may have."""

import random

import pytest

from importer import InputError, UsageError
from importer.lineage import types
from importer.model.builtin import builtins
from importer.report import lineage_text
from importer.store.store import Store
from tests.lineage.support import SHOP, derived, field_mapping, reach, uses
from tests.support import BASE, asset, ok, ref


def related(name, type, key, other):
    return asset(name, type, relations={f"PUBLIC_ID:{key}": [ref(other)]})


def test_tables_columns_and_field_mappings_in_both_directions(catalog):
    ok(catalog.run([*BASE, *SHOP, uses("copy"), derived("copy.sum"), *field_mapping(["orders.total"], ["copy.sum"])]))
    assert reach(catalog, "raw") == {"orders": 1, "copy": 2, "revenue": 2}
    assert reach(catalog, "copy", "upstream") == {"orders": 1, "raw": 2}
    assert reach(catalog, "raw.amount") == {"orders.total": 1, "copy.sum": 2, "revenue": 2}
    assert reach(catalog, "copy.sum", "upstream") == {"orders.total": 1, "raw.amount": 2}
    assert reach(catalog, "raw.note") == {}  # column lineage says that it does not reach `orders`
    flows = {(one.source.name, one.target.name): one.via for one in catalog.lineage("orders").flows()}
    assert flows == {("raw", "orders"): "relation", ("orders", "revenue"): "relation", ("orders", "copy"): "columns"}
    assert [one.via for one in catalog.lineage("orders.total", direction="downstream").flows()] == ["relation", "table"]


def test_a_table_with_no_column_lineage_counts_for_every_column(lite):
    ok(lite.run([*BASE, *SHOP, uses("unparsed", "raw"), derived("unparsed.x"), uses("after", "unparsed")]))
    assert reach(lite, "raw.note") == {"unparsed": 1, "after": 2}
    assert reach(lite, "unparsed.x", "upstream") == {"raw": 1}


def test_column_lineage_passes_over_a_job(lite):
    tables = [uses("in"), uses("job", "in", type="Technology Asset"), uses("out", "job")]
    ok(lite.run([*BASE, *tables, derived("in.a"), derived("in.b"), derived("out.a", "in.a")]))
    assert reach(lite, "in") == {"job": 1, "out": 2}
    assert (reach(lite, "in.a"), reach(lite, "in.b")) == ({"out.a": 1}, {})
    assert reach(lite, "out.a", "upstream") == {"in.a": 1}
    ok(lite.run([uses("untraced", "job")]))
    assert "untraced" in reach(lite, "in.b")


def test_a_table_between_two_traced_ones_is_no_job(lite):
    tables = [uses("in"), uses("between", "in"), uses("out", "between", "in")]
    ok(lite.run([*BASE, *tables, derived("in.a"), derived("in.b"), derived("out.a", "in.a")]))
    assert reach(lite, "in.b") == {"between": 1, "out": 2}


def test_a_column_names_what_may_filter_or_join_on_it(lite):
    def readers(name, **options):
        return [one.name for one in lite.lineage(name, **options).readers]

    measure = related("sum", "Measure", "MeasureIsCalculatedUsingDataElement:TARGET", "raw.amount")
    job = [uses("job", "orders", type="Technology Asset"), uses("out", "job"), derived("out.sum", "orders.total")]
    ok(lite.run([*BASE, *SHOP, measure, *job, derived("raw.state"), derived("orders.state", "raw.state")]))
    assert (readers("raw.note"), readers("raw.state")) == (["orders"], ["job"])
    assert readers("raw.state", depth=1) == readers("raw.note", direction="upstream") == readers("raw") == []
    assert readers("raw.amount", limit=1) == []


def test_a_data_set_lies_downstream_of_its_columns_and_of_their_table(lite):
    data_set = related("set", "Data Set", "DataSetContainsDataElement:TARGET", "raw.note")
    ok(lite.run([*BASE, *SHOP[:3], data_set, uses("report", "set", type="Report")]))
    assert reach(lite, "raw") == reach(lite, "raw.note") == {"set": 1, "report": 2}
    assert reach(lite, "report", "upstream") == {"set": 1, "raw.note": 2}
    assert (reach(lite, "raw.amount"), lite.lineage("raw.amount").readers) == ({}, [])


def test_lineage_as_collibra_holds_it_reaches_a_bi_report(lite):
    commands = [
        related("view", "Database View", "TableIsSourceForDatabaseView:SOURCE", "orders"),
        derived("view.total"),
        related("field", "Power BI Column", "ColumnIsSourceForDataAttribute:SOURCE", "view.total"),
        related("entity", "Power BI Table", "DataEntityContainsDataAttribute:TARGET", "field"),
        related("model", "Power BI Data Model", "DataEntityIsPartOfDataModel:SOURCE", "entity"),
        related("sales", "Power BI Report", "DataAssetIsSourceForBIReport:SOURCE", "model"),
        related("board", "Power BI Dashboard", "ReportUsesReport:TARGET", "sales"),
        related("term", "Business Term", "BusinessAssetRepresentsDataAsset:TARGET", "view"),
    ]
    ok(lite.run([*BASE, *SHOP, *commands]))
    assert reach(lite, "orders") == {"revenue": 1, "view": 1, "entity": 2, "sales": 3, "board": 4}
    assert reach(lite, "view.total") == {"field": 1, "sales": 2, "board": 3}
    assert reach(lite, "board", "upstream") == {"sales": 1, "model": 2, "view": 3, "orders": 4, "raw": 5}


def test_every_type_that_lineage_names_is_built_in():
    known = {key for entry in builtins().entries for key in (entry.id, entry.public_id)}
    assert {*types._FROM_SOURCE, *types._FROM_TARGET, *types._PARTS, *types._HOLDING_DATA} <= known


def test_random_graphs_with_cycles_give_the_shortest_paths_and_count_what_is_left_out(lite):
    chance, names = random.Random(1), [f"t{n}" for n in range(40)]
    upstream = {name: set(chance.sample(names, chance.randint(0, 3))) for name in names}
    downstream = {name: {other for other in names if name in upstream[other]} for name in names}
    ok(lite.run([*BASE, *(uses(name, *upstream[name]) for name in names)]))
    for start in names[:12]:
        for direction, following in (("upstream", upstream), ("downstream", downstream)):
            depths, queue = {start: 0}, [start]
            for name in queue:
                queue += following[name] - depths.keys()
                depths = dict.fromkeys(following[name], depths[name] + 1) | depths
            for depth, limit in ((None, None), (2, None), (None, 5)):
                found = lite.lineage(start, direction=direction, depth=depth, limit=limit)
                [side] = found.sides
                shown = {node.asset.name: node.depth for node in side.nodes}
                assert shown.items() <= depths.items()
                assert list(shown.values()) == sorted(n for n in depths.values() if n <= (depth or n))[: limit and 6]
                assert [node.more for node in side.nodes] == [len(following[name] - shown.keys()) for name in shown]
                assert len(side.edges) == sum(len(following[name] & shown.keys()) for name in shown)
                assert sum("── t" in line for line in lineage_text.tree(found)) == len(side.edges)
                assert found.is_complete == (shown == depths)


def test_a_long_chain_of_diamonds_gives_a_small_tree(lite):
    levels = 1200  # deeper than Python's stack
    diamonds = (uses(f"{side}{n}", f"a{n - 1}", f"b{n - 1}") for n in range(1, levels + 1) for side in "ab")
    ok(lite.run([*BASE, uses("a0"), uses("b0"), *diamonds]))
    lines = list(lineage_text.tree(lite.lineage("a0", direction="downstream")))
    assert lines[0] == "a0 (Table): 2,400 assets downstream"
    assert sum("──" in line for line in lines) == 4 * levels - 2
    assert max(map(len, lines)) < 110


def test_queries_go_by_the_hop(lite, monkeypatch):
    def fan(name, width):
        leaves = [f"{name}{n}" for n in range(width)]
        columns = (derived(f"{leaf}.c", f"{name}.c") for leaf in leaves)
        return [uses(name), derived(f"{name}.c"), *(uses(leaf, name) for leaf in leaves), *columns]

    ok(lite.run([*BASE, *fan("narrow", 2), *fan("wide", 300)]))
    calls, pluck = [], Store.pluck
    monkeypatch.setattr(Store, "pluck", lambda *arguments: calls.append(1) or pluck(*arguments))
    for suffix in ("", ".c"):
        counts = []
        for name, width in (("narrow", 2), ("wide", 300)):
            calls.clear()
            assert len(reach(lite, name + suffix)) == width
            counts.append(len(calls))
        assert counts[0] == counts[1]


def test_wrong_questions_are_named(lite):
    ok(lite.run([*BASE, *SHOP]))
    with pytest.raises(UsageError, match='not "down"'):
        lite.lineage("raw", direction="down")
    with pytest.raises(UsageError, match="depth is a whole number of at least 1, not 0"):
        lite.lineage("raw", depth=0)
    with pytest.raises(InputError, match='only an asset has lineage, and this is domain "D"'):
        lite.lineage(domain="D")
    with pytest.raises(InputError, match='did you mean "orders"'):
        lite.lineage("ordres")
