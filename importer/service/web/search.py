"""The catalog's front page, and searching it."""

from dataclasses import asdict, replace
from typing import Annotated, Any, Literal

from fastapi import Query, Response
from pydantic import BaseModel, Field

from importer.errors import InputError, UsageError
from importer.filters import Criteria, ResourceFilter
from importer.kinds import ASSET, COMMUNITY, DOMAIN
from importer.model.entry import ASSET_TYPES, ATTRIBUTE_TYPES, STATUSES
from importer.model.model import Model
from importer.paging import alphabetical
from importer.service.errors import refusal_of
from importer.service.rest.wire import Text
from importer.service.web import downloads
from importer.service.web.pages import PageNumber, page_router, window
from importer.service.web.visits import Reading
from importer.snapshot.snapshot import Snapshot
from importer.views.tables.answers import ASSET_COLUMNS, csv_text, json_text

router = page_router()

_KINDS = {"assets": ASSET, "domains": DOMAIN, "communities": COMMUNITY}
_BY_ID = 10


class SearchFields(BaseModel):
    """The fields of the `search` macro."""

    q: Text = ""
    type: Text = ""
    status: Text = ""
    page: int = Field(1, ge=1, le=10**9)

    @property
    def criteria(self) -> Criteria:
        return Criteria(_listed(self.type), _listed(self.status))

    def form(self, model: Model) -> dict[str, Any]:
        types, statuses, attributes = (
            sorted((entry.name for entry in model.section(name)), key=alphabetical)
            for name in (ASSET_TYPES, STATUSES, ATTRIBUTE_TYPES)
        )
        return {"filter": self, "types": types, "statuses": statuses, "attribute_types": attributes}


class Search(SearchFields):
    missing: Text = ""
    tag: Text = ""
    owner: Text = ""
    domain: Text = ""
    community: Text = ""
    kind: Literal["assets", "domains", "communities"] | None = None
    ids: PageNumber = 1
    orphans: PageNumber = 1
    format: downloads.Format | None = None

    @property
    def criteria(self) -> Criteria:
        tag, owner, missing = map(_listed, (self.tag, self.owner, self.missing))
        domain, community = self.domain.strip() or None, self.community.strip() or None
        return replace(super().criteria, tag=tag, owner=owner, missing=missing, domain=domain, community=community)


def _listed(name: str) -> tuple[str, ...]:
    return (name.strip(),) if name.strip() else ()


@router.get("/catalog")
def search(visit: Reading, query: Annotated[Search, Query()]) -> Response:
    if query.format:
        assets = visit.service.catalog.find(query.q, **asdict(query.criteria))
        text = csv_text(ASSET_COLUMNS, assets) if query.format == "csv" else json_text(assets)
        return downloads.download("assets", query.format, text)
    with visit.snapshot(query.q) as snapshot:
        resources, form = snapshot.resources, query.form(snapshot.model)
        if not query.q.strip() and query.criteria == Criteria():
            roots = resources.find(ResourceFilter(COMMUNITY, parent=""), window(query.page))
            return visit.render("catalog.html", communities=roots, sizes=resources.sizes(roots.items), **form)
        try:
            results = _results(snapshot, query)
        except (InputError, UsageError) as error:
            refusal = refusal_of(visit.request, error)
            return visit.render("search.html", refusal.status_code, error=refusal.detail, **form)
    return visit.render("search.html", **results, **form)


def _results(snapshot: Snapshot, query: Search) -> dict[str, Any]:
    wanted, is_narrowed = snapshot.search.filter(query.criteria), query.criteria != Criteria()
    kinds = {"assets": wanted} if is_narrowed else {name: ResourceFilter(kind) for name, kind in _KINDS.items()}
    found = {name: snapshot.search.page(query.q, its, window(query.page)) for name, its in kinds.items()}
    shown = query.kind if query.kind in found else next((name for name in found if found[name].total), "assets")
    id, part = query.q.strip(), window(query.orphans, _BY_ID)
    with_id = replace(wanted, kind=ASSET if is_narrowed else None, known_as=id)
    exact = snapshot.resources.find(with_id, window(query.ids, _BY_ID))
    return {
        "found": found,
        "shown": shown,
        "exact": exact,
        "orphans": part.of([]) if is_narrowed else snapshot.mappings.orphans(part, entity=id),
        "sizes": snapshot.resources.sizes(found[shown].items + exact.items),
        "descriptions": {one.id: snapshot.search.description(one.facts) for one in found[shown].items},
    }
