"""Short ways to state lineage, and to read it."""

from tests.support import asset, column, pair, ref

USES = "00000000-0000-0000-0000-000000007004:TARGET"
COMES_FROM = "00000000-0000-0000-0000-000000007069:SOURCE"
SOURCE_LEG, TARGET_LEG, SPECIFICATION = (f"00000000-0000-0000-0000-0000000070{n}:TARGET" for n in (88, 89, 90))


def uses(name, *upstream, type="Table"):
    return asset(name, type, relations={USES: list(map(ref, upstream))})


def derived(name, *upstream):
    """The column `table.column`."""
    command = column(name, name.rpartition(".")[0])
    command["relations"][COMES_FROM] = list(map(ref, upstream))
    return command


def field_mapping(sources, targets):
    legs = {SOURCE_LEG: list(map(ref, sources)), TARGET_LEG: list(map(ref, targets)), SPECIFICATION: [ref("spec")]}
    mapping = {"resourceType": "Complex Relation", "identifier": pair(" ".join(sources)), "relations": legs}
    return [asset("spec", "Mapping Specification"), mapping | {"complexRelationType": {"name": "Field Mapping"}}]


SHOP = [
    uses("raw"),
    derived("raw.amount"),
    derived("raw.note"),
    uses("orders", "raw"),
    derived("orders.total", "raw.amount"),
    uses("revenue", "orders", type="Report"),
]


def reach(catalog, name, direction="downstream", **options):
    """Each asset's depth, by name."""
    [side] = catalog.lineage(name, direction=direction, **options).sides
    return {node.asset.name: node.depth for node in side.nodes[1:]}


def affected(report):
    return {one.asset.name: [asset.name for asset in one.downstream] for one in report.impact.removals}
