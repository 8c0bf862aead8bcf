"""Schemathesis's ids name nothing, so its requests end early. These have real ids, in the wrong places too."""

import os
import random

from tests.service.helpers import ACCEPTED, TABLE
from tests.service.writes.support import ADMIN, DICTIONARY, FACT_TYPE, HEAD, NOTE, OWNER, ROWS, legs
from tests.support import PART_OF

ROUNDS = 40 if os.environ.get("HYPOTHESIS_PROFILE") == "thorough" else 3
ODD = ["", " ", "\0", "é" * 300, "a:b", 0, -1, 1.5, 1e300, 2**70, True, None, [], [[]], [None], [""], {}, {"id": 1}]


def mutated(body, chance, values):
    """With one of its parts, at any depth, replaced."""
    if not (isinstance(body, dict | list) and body and chance.random() < 0.9):
        return chance.choice(values)
    key = chance.choice(list(body) if isinstance(body, dict) else range(len(body)))
    copy = body.copy()
    copy[key] = mutated(body[key], chance, values)
    return copy


def test_no_odd_body_gets_a_server_error(core):
    table, column, name = core.table("t"), core.column("c"), core.name
    relation = core.relate(column, table)["id"]
    attribute = core.post("/attributes", assetId=table, typeId=NOTE, value="x")["id"]
    complex = core.post("/complexRelations", typeId=FACT_TYPE, legs=legs(table, column))["id"]
    choice = core.post("/attributeTypes", name=name, kind="MULTI_VALUE_LIST", allowedValues=["x"])["id"]
    [tag] = (one["id"] for one in core.post(f"/assets/{table}/tags", tagNames=[name]))
    own = [table, column, relation, attribute, complex, choice, tag, core.domain, core.community]
    values = [*ODD, *own, TABLE, NOTE, ROWS, OWNER, ADMIN, HEAD, PART_OF, FACT_TYPE]
    attributes = {choice: [{"values": ["x"]}], ROWS: [{"value": 1}]}
    requests = [
        ("POST", "/assets/bulk", [core.table_body("n", displayName="d", statusId=ACCEPTED)]),
        ("PATCH", "/assets/bulk", [core.table_body("t", id=table, excludedFromAutoHyperlinking=True)]),
        ("PATCH", f"/domains/{core.domain}", {"communityId": core.community, "typeId": DICTIONARY, "description": ""}),
        ("PATCH", "/communities/bulk", [{"id": core.community, "parentId": core.community, "description": "d"}]),
        ("POST", "/attributes", {"assetId": table, "typeId": choice, "value": ["x"]}),
        ("POST", "/attributes", {"assetId": table, "typeId": ROWS, "value": 1}),
        ("PATCH", "/attributes/bulk", [{"id": attribute, "value": "y"}]),
        ("PUT", f"/assets/{column}/attributes", {"typeId": NOTE, "values": ["x", "y"]}),
        ("POST", "/relations", {"sourceId": column, "targetId": table, "typeId": PART_OF, "startingDate": 1}),
        ("PATCH", "/relations/bulk", [{"id": relation, "sourceId": column, "targetId": table, "endingDate": 1}]),
        ("POST", "/complexRelations", {"typeId": FACT_TYPE, "legs": legs(table, table), "attributes": attributes}),
        ("PATCH", f"/complexRelations/{complex}", {"relations": {HEAD: [{"id": table}]}, "attributes": attributes}),
        ("POST", "/responsibilities", {"roleId": OWNER, "ownerId": ADMIN, "resourceId": table}),
        ("PUT", f"/assets/{table}/responsibilities", {"roleId": OWNER, "ownerIds": [ADMIN]}),
        ("POST", f"/assets/{table}/tags", {"tagNames": [name]}),
        ("POST", "/tags/merge", {"fromId": tag, "toId": tag}),
        ("PATCH", f"/attributeTypes/{choice}", {"allowedValues": ["x"], "description": "d", "language": "l"}),
        ("POST", "/relationTypes", {"sourceTypeId": TABLE, "targetTypeId": TABLE, "role": name, "coRole": "c"}),
        *(("DELETE", f"/{kind}/bulk", [tag]) for kind in ("attributes", "relations", "responsibilities", "statuses")),
    ]
    chance, statuses = random.Random(1), set()
    for method, path, body in requests * ROUNDS:
        response = core.send(method, path, odd := mutated(body, chance, values))
        assert response.status_code < 500, (method, path, odd, core.server.log.read_text()[-3000:])
        statuses.add(response.status_code)
    assert {200, 201, 400, 404} <= statuses
