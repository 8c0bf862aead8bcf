"""A read of a paged API is complete, or it fails."""

import json
import os
import random

import pytest
import yaml

from importer.errors import InputError
from importer.feeds.plugin.discovery import open_source
from tests.feeds.support import COLUMNS, messages, table, target
from tests.support import changes, names, ok

ROWS = [table(n) for n in range(1, 51)]
PAGING = {
    "offset": {"type": "offset"},
    "offset with a total": {"type": "offset", "total": "total"},
    "page": {"type": "page"},
    "page with a flag": {"type": "page", "start": 1, "hasMore": "more"},
    "after": {"type": "after"},
    "token": {"type": "token", "path": "mark", "param": "offset"},
    "next": {"type": "next", "path": "next"},
    "link": {"type": "link"},
}


def page_of(request, rows, size=10, *, has_total=False):
    """In whichever way it is asked. Its tokens and links stand for offsets, so they shift."""
    query = request.query
    start = int(query.get("offset") or (max(int(query.get("page", 1)), 1) - 1) * size)
    if "after" in query:
        start = sum(row["id"] <= int(query["after"]) for row in rows)
    mark = start + size if start + size < len(rows) else None
    link = mark and f"?offset={mark}"
    body = {"items": rows[start : start + size], "more": bool(mark), "next": link, "mark": mark}
    return 200, body | ({"total": len(rows)} if has_total else {}), {"Link": f"<{link}>; rel=next"} if link else {}


def at(request, rows=ROWS):
    return page_of(request, rows)[1]["items"]


@pytest.fixture
def read(server, tmp_path):
    """The ids that a source gives, without a catalog."""

    def read(answer, **settings):
        server.answer = answer
        return [record.data.get("id") for record in open_source(server.source(**settings), tmp_path).read()]

    return read


def is_later_page(request):
    return bool({"offset", "page", "after"} & {name for name, value in request.query.items() if int(value) > 1})


@pytest.mark.parametrize("kind", PAGING)
def test_a_record_that_slips_between_pages_is_not_withdrawn(lite, folder, server, kind):
    rows = list(ROWS)
    server.answer = steady = lambda request: page_of(request, rows, has_total="total" in kind)
    feed = folder.feed(source=server.source(paging=PAGING[kind]), mode="mirror")
    ok(lite.feeds.run(feed))
    one_read = len(server.requests)
    ok(lite.feeds.run(feed))
    assert len(server.requests) == 2 * one_read  # with nothing to withdraw, one read does

    def deleting(request):
        if is_later_page(request) and rows[0]["id"] == 1:
            del rows[0]
        return steady(request)

    server.answer = deleting
    del rows[29]
    assert not ok(lite.feeds.run(feed)).problems
    assert {f"t{row['id']}" for row in ROWS} - set(names(lite)) == {"t30"}
    assert changes(ok(lite.feeds.run(feed)))["Asset"] == {"removed": 1}


def test_a_source_that_never_holds_still_is_applied_and_withdraws_no_record(lite, folder, server):
    rows = list(ROWS)
    server.answer = lambda request: at(request, rows)
    feed = folder.feed(source=server.source(paging=PAGING["offset"]), mode="mirror")
    ok(lite.feeds.run(feed))
    rows[-1] = table(99)

    def deleting(request):
        if request.query["offset"] == "10":
            del rows[0]
        return at(request, rows)

    server.answer = deleting
    assert "no record is withdrawn" in messages(ok(lite.feeds.run(feed)))
    assert len(names(lite)) == 51
    ok(lite.feeds.run(folder.feed(source=server.source(paging={"type": "offset", "stable": True}), mode="mirror")))
    assert "t50" not in names(lite)


def test_a_cursor_does_not_pass_a_record_that_slipped(lite, folder, server):
    rows = [table(n, at=n) for n in range(1, 31)]

    def deleting(request):
        if request.query["offset"] == "10" and len(rows) == 30:
            del rows[0]
        return at(request, rows)

    server.answer = deleting
    ok(lite.feeds.run(folder.feed(source=server.source(paging=PAGING["offset"]), cursor="at", overlap=0)))
    assert (len(names(lite)), lite.feeds.describe("f")["cursor"]) == (30, 30)


def test_a_childs_record_that_slips_between_pages_is_not_dropped(lite, folder, server):
    columns = [{"name": f"c{n}"} for n in range(25)]

    def answer(request):
        if request.query.get("offset") == "10" and len(columns) == 25:
            del columns[0]
        return [table(1)] if request.path == "/tables" else at(request, columns)

    server.answer = answer
    source = server.source(children={"columns": {"url": "c", "paging": PAGING["offset"]}})
    ok(lite.feeds.run(folder.feed(target(targets=[COLUMNS]), source=source)))
    assert set(names(lite)) == {"t1", *(f"t1.c{n}" for n in range(1, 25))}


class Restless:
    """A server that inserts, deletes, caps its pages and fails at random."""

    def __init__(self, seed, kind):
        self.random, self.kind = random.Random(seed), kind
        self.rows = {n: table(n) for n in range(100, 2500, 100)}
        self.unrest, self.size, self.used, self.lasting = 0, 5, set(self.rows), set()

    def change(self):
        if self.random.random() < 0.5 and len(self.rows) > 8:
            self.lasting.discard(self.rows.pop(self.random.choice(sorted(self.rows)))["id"])
        elif (id := self.random.randrange(2, 2600)) not in self.used:
            self.used.add(id)
            self.rows[id] = table(id)

    def __call__(self, request):
        while self.random.random() < self.unrest:
            self.change()
        if self.random.random() < self.unrest / 6:
            return self.random.choice([(503, [], {}), (202, [], {}), (200, b"[", {"Content-Length": 9})])
        size = self.size if self.kind.startswith("page") else self.random.randint(self.size - 1, self.size)
        return page_of(request, [self.rows[id] for id in sorted(self.rows)], size, has_total="total" in self.kind)


@pytest.mark.parametrize("seed", range(int(os.environ.get("IMPORTER_TEST_SEEDS", "1"))))
@pytest.mark.parametrize("kind", PAGING)
def test_a_record_that_existed_throughout_is_never_withdrawn(lite, folder, server, kind, seed):
    server.answer = source = Restless(f"{kind} {seed}", kind)
    feed = folder.feed(source=server.source(paging=PAGING[kind] | {"limit": 100}), mode="mirror")
    for source.unrest in (0, 0.1, 0.5, 0.3, 0.2, 0.5, 0.3, 0.1, 0.4, 0):
        source.change()
        source.lasting, source.size, before = set(source.rows), source.random.randint(4, 7), set(names(lite))
        lite.feeds.run(feed, force=True)
        assert before & {f"t{id}" for id in source.lasting} <= set(names(lite))
    assert set(names(lite)) == {f"t{id}" for id in source.rows}


@pytest.mark.parametrize("kind", ["offset", "page", "after"])
@pytest.mark.parametrize("end", [{"total": "`10`"}, {"total": "`30`"}, {"hasMore": "`false`"}])
def test_it_asks_past_the_announced_end(read, kind, end):
    assert read(at, paging={"type": kind, **end}) == list(range(1, 51))


@pytest.mark.parametrize(
    "beyond", [(404, {}, {}), (416, {}, {}), (400, {}, {}), {"total": 45}, *({"items": ROWS[n:][:10]} for n in (0, 35))]
)
def test_servers_say_in_many_ways_that_there_is_no_such_page(read, beyond):
    def answer(request):
        return {"items": at(request, ROWS[:45]), "total": 45} if int(request.query["offset"]) < 45 else beyond

    assert read(answer, records="items", paging=PAGING["offset with a total"]) == list(range(1, 46))


def zero_based(fault):
    return lambda r: fault if r.query.get("page") == "0" else ROWS[int(r.query.get("page", 0)) * 10 :][:10]


def until(offset, beyond):
    return lambda r: {"items": at(r), "total": 30} if int(r.query["offset"]) < offset else beyond


GRAPHQL = {"records": "data.t.nodes"}


@pytest.mark.parametrize(
    ("settings", "answer", "words"),
    [
        ({"paging": PAGING["page"]}, zero_based((503, [], {})), "asked for page=0, the server answered 503"),
        ({"paging": PAGING["page"]}, zero_based((404, [], {})), 'answered 404 Not Found; give "start"'),
        ({"paging": {"type": "page", "total": "`10`"}}, zero_based(ROWS[:10]), "page=0 has records"),
        ({"paging": {"type": "page", "firstPageParams": False}}, zero_based(None), "page=1 has records"),
        ({"paging": PAGING["offset"]}, until(20, (202, [], {})), "202 Accepted, in 2 attempts"),
        ({"paging": PAGING["offset"]}, until(20, (207, [], {})), "answered 207"),
        ({"paging": PAGING["offset"]}, until(20, {"items": []}), 'after 20 of 30 records, by "total"'),
        ({"paging": PAGING["offset with a total"]}, until(30, (500, {}, {})), "answered 500"),
        ({"paging": PAGING["offset with a total"]}, until(30, (400, {}, {})), "may cap what it lists"),
        ({"paging": PAGING["offset"]}, lambda r: {"items": ROWS[:10], "count": 10}, "ignores the paging"),
        ({"paging": PAGING["next"]}, lambda r: {"items": ROWS, "next": None, "hasMore": True}, '"hasMore" says'),
        ({"paging": PAGING["link"]}, lambda r: {"items": ROWS, "cursor": "abc"}, 'but it has "cursor"'),
        (GRAPHQL, lambda r: {"data": {"t": {"nodes": ROWS}}, "errors": [{"message": "x"}]}, 'under "errors"'),
        (GRAPHQL, lambda r: {"data": {"t": {"nodes": ROWS, "success": False}}}, 'under "data.t.success"'),
        ({"records": "@"}, lambda r: {"data": {}, "errors": [{"message": "x"}]}, 'under "errors"'),
        ({}, lambda r: [table(1, c={"nodes": [], "pageInfo": {"hasNextPage": True}})], '"c.pageInfo.hasNextPage"'),
        ({"records": "@"}, lambda r: {"items": ROWS, "has_more": True}, '"has_more"'),
        ({"records": "@"}, lambda r: {"items": ROWS, "next": "/x"}, '"next"'),
        ({"records": "r.t"}, lambda r: {"r": {"id": 1, "name": "r", "t": ROWS, "totalCount": 99}}, '"r.totalCount"'),
        ({"records": "@"}, lambda r: table(1, pageInfo={"hasNextPage": True}), '"pageInfo.hasNextPage"'),
        ({"records": "[1]"}, lambda r: [{"total": 99}, ROWS], '"[0].total"'),
        ({"records": "r[0].items"}, lambda r: {"r": [{"items": ROWS, "next": "x"}]}, '"r[0].next"'),
        ({"records": "[0].data.t"}, lambda r: [{"data": {"t": ROWS}, "errors": ["x"]}], 'under "[0].errors"'),
        ({"records": "items[?id]"}, lambda r: {"items": ROWS, "total": 99}, 'by "total"'),
        ({}, lambda r: [table(1, c={"data": ROWS, "paging": {"next": "/x"}})], '"c.paging.next"'),
        ({}, lambda r: [table(1, c={"values": ROWS, "isLast": False})], '"c.isLast"'),
        ({}, lambda r: [table(1, c={"notes": ROWS, "total": 99, "maxResults": 50})], '"c.total"'),
        ({"paging": PAGING["next"]}, lambda r: {"items": ROWS, "next": None, "totalPages": 2}, "after 1 of 2"),
        *(
            ({"paging": PAGING["offset"]}, until(30, {"items": []} | failure), "reports a failure")
            for failure in ({"status": "FAILED"}, {"code": 500}, {"errorCode": "X"}, {"meta": {"error": "x"}})
        ),
    ],
)
def test_no_fault_is_swallowed(read, settings, answer, words):
    with pytest.raises(InputError) as caught:
        read(answer, **settings)
    assert words in caught.value.problems[0].message


@pytest.mark.parametrize("status", [400, 404])
def test_a_server_that_counts_from_one_may_refuse_page_zero(read, status):
    answer = lambda r: (status, {}, {}) if r.query.get("page") == "0" else at(r)  # noqa: E731
    assert read(answer, paging=PAGING["page"]) == list(range(1, 51))


def test_an_answer_that_is_not_ready_is_asked_for_again(read, server):
    assert len(read(lambda r: (202, [], {}) if len(server.requests) == 1 else ROWS)) == 50


SIGNS = [
    {"a": {"b": {"c": {"pageInfo": {"hasNextPage": True}}}}},
    *({name: True} for name in ("more", "HasMoreItems", "IsTruncated", "incomplete_results", "exceededTransferLimit")),
    *({name: False} for name in ("isLast", "last", "done", "end_of_stream", "lastPage", "noMoreResults")),
    *({name: "x"} for name in ("nextPageToken", "next_uri", "@odata.nextLink", "NextMarker", "nextpagetoken")),
    *({name: "x"} for name in ("continuationToken", "cursor", "_scroll_id", "bookmark", "offset", "pagingState")),
    *({name: 50} for name in ("count", "totalElements", "numFound", "nbHits", "total_rows", "@odata.count")),
    *({name: 5} for name in ("totalPages", "page_count", "last_page", "pages", "remaining")),
    {"has_more": "true"},
    {"has_more": 1},
    {"meta": {"total": "50"}},
    {"hits": {"total": {"value": 50}}},
    {"paging": {"cursors": {"after": "x"}}},
    {"LastEvaluatedKey": {"id": "x"}, "Count": 10},
    {"links": [{"rel": "self", "href": "?"}, {"rel": "next", "href": "?p=2"}]},
    {"per_page": 10},
    *({name: 1} for name in ("HASMORE", "hasnext", "truncated", "nextStartAt", "nextRequestToken", "hydra:next")),
    *({"isLastPage": no} for no in (0, "N", "FALSE")),
    {"has_another_page": True},
    {"total": "1,050"},
    {"total": {"items": 50}},
    {"page": {"current": 1, "total": 5}},
    {"pagination": [{"total": 50}]},
    {"search_after": [1, 2]},
    {"next": {"query": {"page": 2}}},
    {"_links": {"next": [{"href": "/x"}]}},
    {"link": [{"relation": "next", "url": "/x"}]},
    {"older": "/tables?page=2"},
]
HEADERS = [
    {"Content-Range": "0-9/50"},
    {"Content-Range": "items 0-9/50"},
    {"X-Total-Count": 50},
    {"X-WP-TotalPages": 5},
    {"X-Next-Page": 2},
    {"x-ms-continuation": "x"},
    {"X-Has-More": "true"},
    {"X-Api-Total-Count": 50},
    {"X-Pagination": '{"TotalCount": 50}'},
    {"Content-Range": "my-tables 0 - 9 / 50"},
    {"Link": '<?page=5>; rel="last"'},
]


@pytest.mark.parametrize(
    ("status", "body", "headers"),
    [*((200, one, {}) for one in SIGNS), *((200, {}, one) for one in HEADERS), (206, {}, {"Content-Range": "0-9/*"})],
    ids=str,
)
def test_a_sign_of_more_counts_wherever_it_stands(read, status, body, headers):
    def answer(request):
        return status, {"items": ROWS[:10]} | body, headers

    with pytest.raises(InputError, match="the answer has a next page"):
        read(answer, records="items")
    assert len(read(answer, records="items", paging={"type": "none"})) == 10


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        ({"total": 10, "limit": 10, "pages": 1, "errors": [], "error": {"code": 0, "message": "fine"}}, {}),
        ({"pageInfo": {"hasNextPage": False, "hasPreviousPage": True, "endCursor": "x"}}, {}),
        ({"next": None, "previous": "?p=0", "cursor": "x", "isLast": True}, {}),
        ({"row_count": 10**6, "total_bytes": 99, "next_review": "May", "nextSyncToken": "x", "learn_more": "/"}, {}),
        ({"rateLimit": {"remaining": 4999}, "total_time_ms": 52, "size": 99, "setup_complete": False}, {}),
        ({"url": "?per_page=100&page=1", "max_page_size": 100, "more_info_url": "/", "estimate": 13}, {}),
        ({"owner": {"id": 1, "name": "x", "total": 99, "next": "b"}, "_shards": {"total": 15}}, {}),
        ({"id": 1, "name": "job", "done": False, "errors": ["x"], "success": False}, {}),
        ({"id": 1, "status": "error"}, {}),
        ({}, {"Content-Range": "0-9/10", "X-RateLimit-Remaining": 99, "X-Cache-Hits": 40, "X-Query-Count": 12}),
    ],
)
def test_what_only_resembles_a_sign_is_none(read, body, headers):
    rows = [table(n, next="x", total=99, has_more=True, errors=["x"]) for n in range(10)]
    assert len(read(lambda r: (200, {"tables": rows} | body, headers), records="tables")) == 10
    by_name = {"tables": {row["name"]: row | {"has_more": False} for row in rows}}
    assert len(read(lambda r: (200, by_name | body, headers), records="tables.*")) == 10


@pytest.mark.parametrize(
    "own",
    [
        {"tags": [], "truncated": True, "total": 9, "next": "/x", "data": {}, "errors": ["x"]},
        {"schedule": {"days": [1], "next_run_enabled": True}, "menu": {"tabs": [], "show_more": True}},
        {"columns": [{"name": "a", "tags": [], "is_truncated": True}]},
        {"cart": {"items": [1], "total": 99}, "stage": {"owners": ["a"], "next": "review", "done": False}},
    ],
)
def test_a_records_own_fields_are_no_signs(read, own):
    row = {"id": 1} | own
    for records, answer in {"@": row, "*": {"a": row}, "pages[].{id: id}": {"pages": [row]}}.items():
        assert read(lambda r, answer=answer: answer, records=records) == [1]
    assert read(lambda r: [{"id": 0}, {"id": 1, "errors": ["x"]}], records="[0]") == [0]


def test_a_sign_can_be_ignored(read):
    answer = {"items": [table(1, lines={"data": [], "has_more": True})], "stats": {"total": 9}, "errors": ["x"]}
    assert read(lambda r: answer, records="items", ignore=["stats", "errors", "items.lines"]) == [1]


def graphql(request):
    start = int(json.loads(request.body)["variables"].get("after", 0))
    info = {"endCursor": str(start + 10), "hasNextPage": start < 40}
    return {"data": {"t": {"nodes": ROWS[start:][:10], "pageInfo": info}}}


def by_header(request):
    start = int(request.query.get("cursor", 0))
    return 200, ROWS[start:][:10], {"X-Next-Cursor": start + 10} if start < 40 else {}


def test_paging_in_a_nested_body(read):
    info = "data.t.pageInfo"
    paging = {
        "type": "token",
        "path": f"{info}.endCursor",
        "hasMore": f"{info}.hasNextPage",
        "param": "variables.after",
    }
    assert len(read(graphql, body={"query": "q", "variables": {}}, paging=paging, **GRAPHQL)) == 50


def test_paging_within_an_array(read):
    def answer(request):
        return {"results": [page_of(request, ROWS)[1]]}

    assert len(read(answer, records="results[0].items", paging=PAGING["offset"])) == 50


def test_a_first_page_without_paging_parameters(read, server):
    assert len(read(at, paging={"type": "offset", "limit": 10, "firstPageParams": False})) == 50
    assert [request.query for request in server.requests[:2]] == [{}, {"limit": "10", "offset": "10"}]


def test_parameters_are_kept_on_the_next_page(read, server):
    paging = PAGING["next"] | {"keepParams": True}
    assert len(read(lambda r: page_of(r, ROWS), params={"account": 1, "offset": 0}, paging=paging)) == 50
    assert server.requests[1].query == {"account": "1", "offset": "10"}


def test_a_child_may_answer_404(lite, folder, server):
    def answer(request):
        columns = {"/c/1": [{"name": "a"}], "/tables": [table(1), table(2)]}
        return columns.get(request.path, (404, {}, {}))

    def run(**child):
        source = server.source(children={"columns": {"url": "c/{id}", **child}})
        return lite.feeds.run(folder.feed(target(targets=[COLUMNS]), source=source))

    server.answer = answer
    assert 'give the child "optional"' in messages(run())
    ok(run(optional=True))
    assert names(lite) == ["t1", "t1.a", "t2"]
    server.answer = lambda request: (404, {}, {}) if request.query.get("offset") == "1" else answer(request)
    assert "answered 404" in messages(run(optional=True, paging=PAGING["offset"]))


def relay(request):
    start = int(request.query.get("after", 0))
    info = {"endCursor": str(start + 10), "hasNextPage": start < 40}
    return {"data": {"t": {"nodes": ROWS[start:][:10], "pageInfo": info}}}


def with_links(request):
    link = page_of(request, ROWS)[1]["next"]
    return {"items": at(request), "links": [{"rel": "next", "href": link}] if link else [{"rel": "self", "href": "?"}]}


@pytest.mark.parametrize(
    ("answer", "paging"),
    [
        (relay, {"path": "data.t.pageInfo.endCursor", "hasMore": "data.t.pageInfo.hasNextPage"}),
        (by_header, {"path": '_headers."x-next-cursor"', "param": "cursor"}),
        (lambda r: (200, at(r), {"Content-Range": "0-9/50"}), {"type": "offset", "total": '_headers."content-range"'}),
        (with_links, {"type": "next"}),
    ],
)
def test_init_finds_the_same_signs(lite, folder, server, answer, paging):
    server.answer = answer
    (folder.path / "f.yaml").write_text(text := lite.feeds.init(f"{server.url}/tables"))
    ok(lite.feeds.run(folder.path / "f.yaml"))
    assert paging.items() <= yaml.safe_load(text)["source"]["paging"].items()
    assert len(names(lite)) == 50


def test_init_refuses_pages_that_it_cannot_follow(lite, server):
    server.answer = lambda request: (200, ROWS[:10], {"Content-Range": "0-9/50"})
    with pytest.raises(InputError, match="no usual parameter leads to it"):
        lite.feeds.init(f"{server.url}/tables")


@pytest.mark.parametrize("kind", ["offset", "page"])
def test_an_empty_page_that_links_on_ends_the_read_only_if_the_next_is_empty_too(read, kind):
    def linking_on(hidden):
        return lambda request: {"items": [row for row in at(request) if row["id"] not in hidden], "next": "?more"}

    assert len(read(linking_on(()), paging=PAGING[kind])) == 50
    with pytest.raises(InputError, match="this page is empty, and a later one has records"):
        read(linking_on(range(21, 31)), paging=PAGING[kind])


def cut_short(answer, pages, status=204):
    """The server gives so many pages, and then answers without a body."""
    asked = []

    def cut(request):
        asked.append(request)
        return answer(request) if len(asked) <= pages else (status, b"", {})

    return cut


@pytest.mark.parametrize("status", [200, 204])
@pytest.mark.parametrize("kind", PAGING)
def test_an_announced_page_without_content_fails_the_read(read, kind, status):
    with pytest.raises(InputError, match="204 No Content" if status == 204 else "it is empty"):
        read(cut_short(lambda request: page_of(request, ROWS, has_total=True), 3, status), paging=PAGING[kind])


@pytest.mark.parametrize(
    ("sign", "settings"), [({"hasMore": True}, {}), ({"totalPages": 3}, {}), ({"on": True}, {"hasMore": "on"})]
)
def test_no_content_is_no_end_after_any_sign_of_more(read, sign, settings):
    paging = {"type": "page", "start": 1, **settings}
    with pytest.raises(InputError, match=r"\[paging\]"):
        read(cut_short(lambda request: {"items": at(request), **sign}, 2), paging=paging)


@pytest.mark.parametrize("end", [{"total": "size"}, {"endsWithNoContent": True}])
def test_no_content_ends_a_read_where_the_feed_says_how_to_tell(read, end):
    def linking_on(request):
        return {"items": at(request), "size": 50, "next": f"?offset={int(request.query.get('offset', 0)) + 10}"}

    assert read(cut_short(linking_on, 5), paging=PAGING["next"] | end) == list(range(1, 51))
