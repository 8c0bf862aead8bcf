"""The cursor's mark, and the overlap between runs."""

from datetime import UTC, datetime, timedelta

import pytest

from importer.feeds.definition.definition import overlap_of
from importer.feeds.expressions.expression import Expression
from importer.feeds.mapping.cursor import Cursor
from tests.feeds.support import messages, table, target
from tests.support import changes, names, ok


def ulid(number):
    return f"01ARZ3NDEKTSV4RRFFQ69{number:05}"


@pytest.mark.parametrize(
    ("low", "mark", "high"),
    [(8, 9, 10), ("8", "9", "10"), ("2026-01-01T13:00+02:00", "2026-01-01T12:00Z", "2026-01-02")],
)
def test_the_cursor_admits_its_own_mark_and_commits_with_the_data(lite, folder, low, mark, high):
    feed = folder.feed(cursor="at", overlap=0)
    ok(folder.run(lite, feed, [table(1, at=mark), table(2, at=low)]))
    assert folder.run(lite, feed, [table(None, at=high)]).result == "failed"
    assert lite.feeds.describe("f")["cursor"] == mark
    report = ok(folder.run(lite, feed, [table(3, at=low), table(4, at=mark), table(5, at=high), table(6, at=None)]))
    assert (names(lite), lite.feeds.describe("f")["cursor"]) == (["t1", "t2", "t4", "t5", "t6"], high)
    ok(lite.undo(report.job))
    assert lite.feeds.describe("f")["cursor"] == mark
    ok(lite.feeds.run(folder.feed(target(set={"tags": "new"}), cursor="at", overlap=0)))
    assert "t3" in names(lite)  # a changed mapping reads all again


@pytest.mark.parametrize(
    ("sync", "old", "late", "mark"),
    [
        ({}, "2026-01-01T08:00:00Z", "2026-01-01T10:00:00.5Z", "2026-01-01T10:00:01Z"),
        ({}, 3000, 4998, 5000),
        ({}, 1767250000000, 1767261000000, 1767261601000),
        ({"overlap": "2d"}, "2026-01-01", "2026-01-03", "2026-01-04"),
        ({"overlap": 5}, 4, 5, 10),
    ],
)
def test_a_row_that_commits_late_is_read(lite, folder, sync, old, late, mark):
    feed = folder.feed(cursor="at", **sync)
    ok(folder.run(lite, feed, [table(1, at=mark)]))
    ok(folder.run(lite, feed, [table(1, at=mark), table(2, at=late), table(3, at=old)]))
    assert (names(lite), lite.feeds.describe("f")["cursor"]) == (["t1", "t2"], mark)
    assert changes(ok(lite.feeds.run(feed))) == {}


def test_ids_of_text_overlap_by_those_that_were_read(lite, folder):
    feed, rows = folder.feed(cursor="at", overlap=2), [table(n, at=ulid(n)) for n in (2, 4, 6, 8)]
    ok(folder.run(lite, feed, rows))
    ok(folder.run(lite, feed, [*rows, table(3, at=ulid(3)), table(5, at=ulid(5))]))
    assert names(lite) == ["t2", "t4", "t5", "t6", "t8"]


@pytest.mark.parametrize("future", [timedelta(hours=3), timedelta(days=900)])
def test_a_time_in_the_future_hides_no_later_row(lite, folder, future):
    feed, now = folder.feed(cursor="at"), datetime.now(UTC)
    ok(folder.run(lite, feed, [table(1, at=(now + future).isoformat()), table(2, at="2026-01-01T00:00Z")]))
    ok(folder.run(lite, feed, [table(3, at=now.isoformat()), table(4, at="2025-01-01T00:00Z")]))
    assert names(lite) == ["t1", "t2", "t3"]


@pytest.mark.parametrize(
    ("mark", "overlap", "since"),
    [
        ("2026-01-01 00:30:01.250", None, "2025-12-31 23:30:01.250"),
        ("2026-01-01T10:00+05:30", "90m", "2026-01-01T08:30+05:30"),
        ("20260101T100000Z", 30, "20260101T095930Z"),
        ("2026-03-01", None, "2026-02-28"),
        ("0001-01-01", None, None),
        (20260301, "1d", 20260228),
        (20260301, None, 20251231),
        (1767261601, None, 1767258001),
        ("1767261601.5", "1m", "1767261541"),
        ("17", None, "0"),
        (1.5, 0, 1),
        (ulid(1), None, None),
    ],
)
def test_a_run_starts_below_the_mark_in_the_sources_spelling(mark, overlap, since):
    assert Cursor(Expression("at"), {"mark": mark}, overlap_of(overlap)).since == since


@pytest.mark.parametrize(
    ("sync", "value", "words"),
    [
        ({"cursor": "at"}, "01/02/2026", "no sure order"),
        ({"cursor": "ta"}, 1, "no record has a value"),
        ({"cursor": "at", "overlap": "1h"}, 1, "is no time"),
        ({"cursor": "at", "overlap": "an hour"}, 1, "a time such as 90s"),
        ({"overlap": 1}, 1, "this feed has none"),
    ],
)
def test_a_cursor_that_cannot_work_is_an_error(lite, folder, sync, value, words):
    assert words in messages(folder.run(lite, folder.feed(**sync), [table(1, at=value)]))
