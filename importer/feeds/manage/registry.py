"""The feeds that a catalog knows, and how their runs have gone."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

from importer import log
from importer.errors import InputError
from importer.feeds.definition.schedule import Schedule
from importer.feeds.expressions.expression import Data
from importer.feeds.plugin.discovery import source_type
from importer.feeds.run.configuration import VERB, Configuration, definition_of, last_success, state_of
from importer.report.hint import Hint
from importer.report.problem import Fault, Problem
from importer.report.record import timestamp
from importer.report.wording import did_you_mean, quote
from importer.resolvers.selector import require_storable
from importer.store import feeds, jobs
from importer.store.rows import Feed
from importer.store.store import Store

_ADD = Hint("add-feed", "`importer feed add FILE` stores a feed")


def require_feed(store: Store, name: str, *, added: bool = False) -> Feed:
    require_storable(name)
    row = feeds.find_feed(store, name)
    if row is None:
        advice = did_you_mean(name, [feed.name for feed in feeds.all_feeds(store)])
        raise InputError(Problem("not-found", f"no feed {quote(name)}{advice}", hint=None if advice else _ADD))
    if added and not row.is_added:
        raise InputError(Problem("not-found", f"feed {quote(name)} has only been run from its file", hint=_ADD))
    return row


def configuration_of(store: Store, name: str) -> Configuration:
    return Configuration.load(store, definition_of(require_feed(store, name)))


def describe(store: Store, row: Feed) -> Data:
    """Leaves out the source's settings, which must not reach the HTTP API."""
    runs, success = jobs.latest(store, 1, sync=row.name, verb=VERB), last_success(store, row.name)
    columns, state = json.loads(row.columns), state_of(store, row.name)
    try:
        feed = definition_of(row)
        mode, pushes, schedule = feed.mode, feed.pushes, feed.schedule if row.is_added else None
    except InputError:  # such as a time zone that this machine lacks; its runs will say so
        mode, pushes, schedule = None, False, None
    failed, failing_since = jobs.failures_after(store, success.number if success else 0, sync=row.name, verb=VERB)
    due = schedule.next_after(datetime.now(UTC)) if schedule and row.active_since is not None else None
    return {
        "name": row.name,
        "sourceType": row.source_type,
        "mode": mode,
        "push": pushes,
        "added": row.is_added,
        "paused": row.is_added and row.active_since is None,
        "cron": schedule and schedule.cron,
        "timezone": schedule and schedule.timezone,
        "nextRun": timestamp(int(due.timestamp() * 1000)) if due else None,
        "lastRun": runs[0].to_dict() if runs else None,
        "lastSuccess": timestamp(success.finished) if success else None,
        "failures": failed,
        "failingSince": timestamp(failing_since) if failing_since else None,
        "cursor": json.loads(state.cursor).get("mark") if state else None,
        "newColumns": [name for name, column in columns.items() if column.get("change") == "new"],
        "goneColumns": [name for name, column in columns.items() if column.get("change") == "gone"],
    }


@lru_cache(maxsize=1000)
def schedule_of(name: str, text: str) -> Schedule | None:
    try:
        return definition_of(Feed(0, name, "", name, text)).schedule
    except InputError as error:
        log.error("schedule_unusable", feed=name, reason=str(error))
        return None


def fixed_fields(type_name: str) -> Data | None:
    """How to present a source whose records' fields are its own, and not the user's columns."""
    with suppress(Fault):
        if (source := source_type(type_name)).fixed_fields_note:
            return {"unit": source.unit, "note": source.fixed_fields_note}
    return None
