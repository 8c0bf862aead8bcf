"""The Changes page: what has changed lately, where, and by whom."""

from itertools import groupby
from operator import itemgetter
from typing import Annotated, Any

import msgspec
from fastapi import Query, Response
from pydantic import BaseModel, Field

from importer.errors import InputError, UsageError
from importer.paging import alphabetical
from importer.periods import Period
from importer.report.change import Change
from importer.service.errors import refusal_of
from importer.service.rest.wire import Text
from importer.service.web import downloads
from importer.service.web.pages import page_router, window
from importer.service.web.visits import Reading
from importer.snapshot.activity import Grouping
from importer.views.tables.answers import changes_as_csv, changes_as_json

router = page_router()


class Question(BaseModel):
    since: Text = ""
    until: Text = ""
    domain: Text = ""
    community: Text = ""
    actor: Text = ""
    by: Grouping | None = None
    page: int = Field(1, ge=1, le=10**9)
    format: downloads.Format | None = None

    @property
    def period(self) -> tuple[str, str | None]:
        return self.since.strip() or "7d", self.until.strip() or None

    @property
    def filters(self) -> dict[str, Any]:
        place = {"domain": self.domain.strip() or None, "community": self.community.strip() or None}
        return place | {"actor": self.actor or None}


@router.get("/changes")
def changes(visit: Reading, query: Annotated[Question, Query()]) -> Response:
    if query.format:
        found = visit.service.catalog.changes(*query.period, by=query.by, **query.filters)
        as_csv, as_json = changes_as_csv(found, query.by), changes_as_json(found.heading, found, query.by)
        return downloads.download("changes", query.format, as_csv if query.format == "csv" else as_json)
    with visit.snapshot() as snapshot:
        form = {"question": query, "actors": sorted(snapshot.history.actors(), key=alphabetical)}
        try:
            activity = snapshot.history.activity(Period.of(*query.period), **query.filters)
        except (InputError, UsageError) as error:
            refusal = refusal_of(visit.request, error)
            return visit.render("changes.html", refusal.status_code, error=refusal.detail, **form)
        page = activity.page(window(query.page), query.by)
    of_jobs = () if query.by else groupby(page.items, itemgetter("job", "actor", "time"))
    jobs = [(*job, msgspec.convert(list(records), list[Change])) for job, records in of_jobs]
    return visit.render("changes.html", heading=activity.heading, page=page, jobs=jobs, **form)
