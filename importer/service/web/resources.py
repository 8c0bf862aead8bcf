"""One community, domain, asset or complex relation: its overview, its relations and its history."""

from dataclasses import replace
from typing import Annotated, Any, NamedTuple

from fastapi import Query, Response

from importer.filters import ResourceFilter
from importer.kinds import COMMUNITY, DOMAIN
from importer.model import facts
from importer.paging import Page, alphabetical
from importer.report.change import Change
from importer.service.errors import required
from importer.service.rest.wire import Text
from importer.service.web import graph, profile
from importer.service.web.headings import Heading, of_history
from importer.service.web.pages import PageNumber, page_router, redirect, window
from importer.service.web.search import SearchFields
from importer.service.web.visits import Reading
from importer.snapshot.snapshot import Snapshot
from importer.snapshot.values import ResourceView

router = page_router()

_FEW = 10


class Contents(SearchFields):
    communities: PageNumber = 1
    mappings: PageNumber = 1


class Event(NamedTuple):
    heading: Heading
    changes: list[Change] | None
    """The first few; None if they are pruned."""
    has_more: bool


def header(snapshot: Snapshot, resource: ResourceView) -> dict[str, Any]:
    """What the `header` macro takes."""
    return {"it": resource, "ancestors": profile.ancestors(snapshot, resource)}


@router.get("/catalog/{id}")
def overview(visit: Reading, id: Text, query: Annotated[Contents, Query()]) -> Response:
    with visit.snapshot(query.q) as snapshot:
        resource = snapshot.resources.get(id)
        if resource is None:
            return to_history(snapshot, id, "resource")
        contents: dict[str, Page[ResourceView]] = {}
        if resource.kind == DOMAIN:
            wanted = replace(snapshot.search.filter(query.criteria), parent=resource.id)
            contents["assets"] = snapshot.search.page(query.q, wanted, window(query.page))
        elif resource.kind == COMMUNITY:
            for name, kind, page in (("communities", COMMUNITY, query.communities), ("domains", DOMAIN, query.page)):
                contents[name] = snapshot.resources.find(ResourceFilter(kind, parent=resource.id), window(page))
        latest = of_history(snapshot, snapshot.history.about(id, window(1, 1)))
        return visit.render(
            "resource.html",
            attributes=profile.attributes(snapshot.model, resource.facts),
            responsibilities=profile.responsibilities(snapshot.model, resource.facts),
            graph=graph.around(snapshot, resource) if resource.is_asset else None,
            tags=sorted(resource.facts.get(facts.TAGS, []), key=alphabetical),
            last_change=next(iter(latest.items), None),
            kept_by=snapshot.syncs.keeping(id),
            groups=snapshot.resources.related(id, window(1, _FEW)),
            mappings=snapshot.mappings.of(id, window(query.mappings, _FEW)),
            sizes=snapshot.resources.sizes([resource, *(one for page in contents.values() for one in page.items)]),
            **header(snapshot, resource),
            **query.form(snapshot.model),
            **contents,
        )


def to_history(snapshot: Snapshot, id: str, noun: str) -> Response:
    """For a resource that is not in the catalog: its history, if it has one."""
    required(snapshot.resources.last_known([id.lower()]) or None, noun, id)
    return redirect(f"/catalog/{id}/history")


@router.get("/catalog/{id}/relations")
def relations(visit: Reading, id: Text, role: Text, page: PageNumber = 1) -> Response:
    with visit.snapshot() as snapshot:
        resource = required(snapshot.resources.get(id), "resource", id)
        groups = snapshot.resources.related(id, window(page), only=role)
        if not groups:
            return redirect(f"/catalog/{resource.id}")
        return visit.render("relations.html", group=groups[0], sizes={}, **header(snapshot, resource))


@router.get("/catalog/{id}/history")
def history(visit: Reading, id: Text, page: PageNumber = 1) -> Response:
    """Also of a resource that has been deleted."""
    with visit.snapshot() as snapshot:
        last = required(snapshot.resources.last_known([id.lower()]).get(id.lower()), "resource", id)
        heading = header(snapshot, resource) if (resource := snapshot.resources.get(id)) else {"deleted": last}
        jobs = of_history(snapshot, snapshot.history.about(id, window(page, _FEW)))
        events = jobs.with_items(_event(snapshot, id, job) for job in jobs.items)
    return visit.render("history.html", events=events, **heading)


def _event(snapshot: Snapshot, resource: str, job: Heading) -> Event:
    if job.record is None:
        return Event(job, None, False)
    changes = snapshot.history.changes_about(resource, job.record, _FEW + 1)
    return Event(job, changes[:_FEW], len(changes) > _FEW)
