"""Keboola's recorded jobs, replayed: a feed written for each ends with the records that Keboola gave."""

import csv
import json
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.feeds.support import target
from tests.support import EXAMPLES, needs_examples, ok, values

pytestmark = needs_examples


def rows(table, columns, **fields):
    """A target that keeps the columns of one of Keboola's tables as JSON in a note."""
    columns = {name: name for name in columns.split()} if isinstance(columns, str) else columns
    record = "{" + ", ".join(f'"{name}": {path}' for name, path in columns.items()) + "}"
    body = {"name": f"{table} {{ {record} }}", "attributes.Note": f"{{ {record} }}", "attributes.Scope": table}
    return target(table, [f"to_string({record})"], body, **fields)


USERS = rows("users", "id name")
OFFSET = {"type": "offset", "limit": 2}
ORDER = {"url": "user/{_parent.userId}/order/{orderId}", "records": "@"}
ORDERS = {"url": "user/{userId}/orders", "children": {"detail": ORDER}}
ORDER_COLUMNS = {name: name for name in ("orderId", "price", "timestamp", "state")}
ORDER_COLUMNS |= {"parent_userId": "_parent._parent.userId", "parent_orderId": "_parent.orderId"}
MEMBER = {"name": "name", "user-info_id": '"user-info".id', "user-info_active": '"user-info".active'}
ADDRESS = {f"address_{part}": f"address.{part}" for part in ("city", "country", "street")}

CASES = {
    "026-basic-deeper-nesting": [
        {"children": {"detail": {"url": "user/{userId}", "records": "@", "children": {"orders": ORDERS}}}},
        rows("users", "userId name"),
        rows(
            "user-detail",
            {"userId": "userId", "name": "name", "description": "description", "parent_userId": "_parent.userId"},
            each="detail",
            targets=[
                rows(
                    "orders",
                    {"orderId": "orderId", "price": "price", "parent_userId": "_parent.userId"},
                    each="orders",
                    targets=[rows("order-detail", ORDER_COLUMNS, each="detail")],
                )
            ],
        ),
    ],
    "041-paging-stop-same": [{"paging": OFFSET}, USERS],
    "043-paging-stop-underflow": [{"paging": OFFSET}, USERS],
    "045-next-page-flag-has-more": [{"paging": OFFSET | {"hasMore": "hasMore"}}, USERS],
    "051-pagination-pagenum-basic": [{"paging": {"type": "page"}}, USERS],
    "054-pagination-response-url-basic": [{"paging": {"type": "next", "path": "links.next"}}, USERS],
    "057-pagination-response-param-basic": [
        {"paging": {"type": "token", "path": "scrolling.next_page", "param": "page"}},
        USERS,
    ],
    "060-pagination-cursor-basic": [
        {"paging": {"type": "after", "path": "fields.id", "param": "continueAfter"}},
        rows("users", {"name": "name", "fields_id": "fields.id"}),
    ],
    "067-mapping-tables-nested": [
        {},
        USERS,
        rows(
            "user-contact",
            {"email": "email", "tel": "phone"},
            each="contacts",
            targets=[rows("user-address", "street country", each="addresses")],
        ),
    ],
    "071-mapping-multiple-pk": [
        {},
        rows("users", {"first_name": "firstName", "last_name": "lastName"}),
        rows(
            "interests",
            {"interest": "_value", "users_pk": "join(',', [_parent.firstName, _parent.lastName])"},
            each="interests",
        ),
    ],
}
CHILD_JOBS = [
    [
        {"records": "members.items", "children": {"detail": {"url": 'user/{"user-info".id}', "records": "@"}}},
        rows("users", MEMBER),
        rows(
            "user-detail",
            {"id": "id", "name": "name", **ADDRESS, "parent_user-info_id": '_parent."user-info".id'},
            each="detail",
        ),
    ],
    [
        {"records": "@"},
        rows("users-2", {"members_description": "members.description", "members_count": "members.count"}),
        rows("users-2_members_items", MEMBER, each="members.items"),
        rows("users-2_members_tags", {"data": "_value"}, each="members.tags"),
    ],
]
JOBS = {name: [job] for name, job in CASES.items()} | {"106-child-jobs-array": CHILD_JOBS}


def as_keboola_writes(value):
    return "" if value is None or value is False else "1" if value is True else str(value)


def is_link(cell):
    """Keboola joins tables by an MD5 that it makes up."""
    return len(cell.rpartition("_")[2]) == 32 and " " not in cell


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("keboola/*/")))
def test_the_same_distinct_records(lite, folder, server, name):
    case, recorded = EXAMPLES / "keboola" / name, {}
    for path in case.glob("*.request"):
        url = urlsplit(path.read_text().split()[1])
        recorded[url.path, frozenset(parse_qsl(url.query))] = path.with_suffix(".response").read_bytes()
    server.answer = lambda request: recorded.get((request.path, frozenset(request.query.items())), [])
    root = next(iter(recorded))[0].split("/")[1]
    for number, (settings, *targets) in enumerate(JOBS[name]):
        source = server.source(f"/{root}/users", **settings)
        ok(lite.feeds.run(folder.feed(*targets, source=source, name=f"f{number}", mode="mirror")))

    ours = {
        (values(command, "Scope")[0], frozenset((k, as_keboola_writes(v)) for k, v in json.loads(note).items()))
        for command in lite.export()
        for note in values(command, "Note")
    }
    theirs = {
        (path.name.removeprefix("mock-server."), frozenset(item for item in row.items() if not is_link(item[1])))
        for path in (case / "_sample_out").iterdir()
        if path.suffix != ".manifest"
        for row in csv.DictReader(path.read_text().splitlines())
    }
    assert ours == theirs != set()
