"""Our own server in the part of a tenant, and what to put on it."""

import json
import sqlite3
import uuid
from contextlib import closing

from tests.service.helpers import until
from tests.support import BASE, PART_OF, asset, community, domain, external, ok, pair, ref

ADMIN = {"user": {"id": "00000000-0000-0000-0000-000000900002"}}
EVERYONE = {"userGroup": {"id": "00000000-0000-0000-0000-000001000001"}}
MODEL = {
    "attributeTypes": [
        {"name": "Rows", "kind": "numeric"},
        {"name": "Checked", "kind": "boolean"},
        {"name": "Due", "kind": "date"},
        {"name": "Tier", "kind": "single-value-list", "allowedValues": ["gold", "silver"]},
        {"name": "Regions", "kind": "multi-value-list", "allowedValues": ["EU", "US", "APAC"]},
    ],
    "complexRelationTypes": [
        {
            "name": "Flow",
            "legs": [
                {
                    "role": "from",
                    "relationTypeId": "11111111-1111-4111-8111-111111111111",
                    "assetType": "Asset",
                    "min": 1,
                },
                {
                    "role": "to",
                    "relationTypeId": "22222222-2222-4222-8222-222222222222",
                    "assetType": "Asset",
                    "min": 1,
                },
            ],
        }
    ],
}
FROM, TO = (f"{leg['relationTypeId']}:TARGET" for leg in MODEL["complexRelationTypes"][0]["legs"])


def text(*values, of="Description"):
    return {"attributes": {of: [{"value": value} for value in values]}}


def part_of(*tables):
    return {"relations": {f"{PART_OF}:TARGET": [table if isinstance(table, dict) else ref(table) for table in tables]}}


def flow(entity, sources, targets, **fields):
    legs = {FROM: list(map(ref, sources)), TO: list(map(ref, targets))}
    command = {"resourceType": "Complex Relation", "identifier": pair(entity), "complexRelationType": {"name": "Flow"}}
    return command | {"relations": legs} | fields


def edit(catalog, name, /, **fields):
    """By id, so that it may rename and move."""
    return {"resourceType": "Asset", "identifier": {"id": id_of(catalog, name)}, **fields}


def id_of(catalog, name):
    return catalog.show(community="C", domain="D", asset=name)["id"]


EVERY_KIND = [
    community("C", description="The top", responsibilities={"Owner": [EVERYONE]}),
    community("Sub", parent={"name": "C"}),
    domain("D", description="Tables", responsibilities={"Owner": [ADMIN]}),
    domain("E", "Sub"),
    external(
        "t1",
        "orders",
        displayName="Orders",
        status={"name": "Accepted"},
        tags=["pii", "gold"],
        responsibilities={"Owner": [ADMIN, EVERYONE]},
        attributes={
            "Description": [{"value": 'Zoë\'s "orders" <b>🛒</b>'}],
            "Note": [{"value": "one"}, {"value": "two"}],
            "Rows": [{"value": "12.5"}],
            "Checked": [{"value": "false"}],
            "Due": [{"value": "2026-01-31"}],
            "Tier": [{"value": "gold"}],
            "Regions": [{"values": ["EU", "US"]}],
        },
    ),
    asset("items"),
    asset("id", "Column", **part_of("orders")),
    flow("f1", ["orders", "id"], ["items"], **text("nightly")),
    {"resourceType": "Mapping", "identifier": pair("t1"), "externalEntityUrl": "https://x.test/1", "description": "d"},
]


def tables(count, **fields):
    return [*BASE, *(asset(f"t{n}", **fields) for n in range(count))]


def contents(catalog, *, ids=True):
    """A mapping's stamps say when each side wrote it."""
    stamps = ("lastSyncDate", "syncAction")
    return [{key: value for key, value in one.items() if key not in stamps} for one in catalog.export(ids=ids)]


def waiting(catalog):
    counts = catalog.status()["waiting"]
    return {kind: some for kind, row in counts.items() if (some := {action: n for action, n in row.items() if n})}


def messages(report):
    return "\n".join(problem.message for problem in report.problems)


def without_chosen_ids(request):
    """As a tenant would that makes its own ids."""
    if request.what in ("POST /communities/bulk", "POST /domains/bulk"):
        request.body = json.dumps([one | {"id": str(uuid.uuid4())} for one in json.loads(request.body)]).encode()
    for command in request.commands:
        if "complexRelationType" in command or {"name", "domain", "type"} <= command.keys():
            request.body = request.body.replace(command["identifier"]["id"].encode(), str(uuid.uuid4()).encode())


def copy_of(path):
    with closing(sqlite3.connect(path)) as source:
        source.backup(copy := sqlite3.connect(":memory:"))
    return copy


def put_back(copy, path):
    with closing(sqlite3.connect(path)) as target:
        copy.backup(target)


class Tenant:
    def __init__(self, server, proxy):
        self.server, self.proxy, self.url = server, proxy, proxy.url
        self.catalog = server.catalog
        """What stewards work in."""

    def run(self, *commands):
        return ok(self.catalog.run(commands))

    def cloned(self, catalog, commands, **options):
        """Fill the tenant, and pull it."""
        ok(self.catalog.load_model(MODEL))
        self.run(*commands)
        ok(catalog.pull(self.url, **options))
        self.proxy.requests.clear()
        return catalog

    def agrees_with(self, catalog):
        assert contents(catalog) == contents(self.catalog)
        assert waiting(catalog) == {}
        return True

    def restore(self, copy):
        with self.server.client() as client:
            until(lambda: not client.get("/jobs", params={"states": ["WAITING", "RUNNING"]}).json()["results"])
        put_back(copy, self.server.db)
