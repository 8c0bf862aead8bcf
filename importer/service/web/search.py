"""The catalog's front page, and searching it."""

from typing import Annotated, Any, Literal

from fastapi import Query, Response
from pydantic import BaseModel, Field

from importer.filters import ResourceFilter
from importer.kinds import ASSET, COMMUNITY, DOMAIN
from importer.model.entry import ASSET_TYPES, STATUSES
from importer.model.model import Model
from importer.paging import Page, alphabetical
from importer.report.problem import Fault
from importer.service.errors import Refusal
from importer.service.rest.wire import Text
from importer.service.web.pages import PageNumber, page_router, window
from importer.service.web.visits import Reading
from importer.snapshot.snapshot import Snapshot
from importer.snapshot.values import ResourceView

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
    def is_set(self) -> bool:
        return bool(self.q.strip() or self.type or self.status)

    def find(self, snapshot: Snapshot, kind: int, parent: str | None = None) -> Page[ResourceView]:
        wanted = self.narrowed(snapshot.model, kind=kind, search=self.q.strip(), parent=parent)
        return snapshot.resources.find(wanted, window(self.page))

    def narrowed(self, model: Model, **criteria: Any) -> ResourceFilter:
        """To the chosen status, and the chosen type with its subtypes."""
        types = model.with_subtypes([_entry(model, ASSET_TYPES, self.type)]) if self.type else None
        statuses = [_entry(model, STATUSES, self.status)] if self.status else None
        return ResourceFilter(types=types, statuses=statuses, **criteria)

    def form(self, model: Model) -> dict[str, Any]:
        types, statuses = (
            sorted((entry.name for entry in model.section(name)), key=alphabetical) for name in (ASSET_TYPES, STATUSES)
        )
        return {"filter": self, "types": types, "statuses": statuses}


class Search(SearchFields):
    kind: Literal["assets", "domains", "communities"] | None = None
    ids: PageNumber = 1
    orphans: PageNumber = 1


@router.get("/catalog")
def search(visit: Reading, query: Annotated[Search, Query()]) -> Response:
    with visit.snapshot() as snapshot:
        resources, form = snapshot.resources, query.form(snapshot.model)
        if not query.is_set:
            roots = resources.find(ResourceFilter(COMMUNITY, parent=""), window(query.page))
            return visit.render("catalog.html", communities=roots, sizes=resources.sizes(roots.items), **form)
        id, is_narrowed = query.q.strip(), query.type or query.status  # only an asset has both
        found = {name: query.find(snapshot, _KINDS[name]) for name in (["assets"] if is_narrowed else _KINDS)}
        shown = query.kind if query.kind in found else next((name for name in found if found[name].total), "assets")
        exact = resources.find(query.narrowed(snapshot.model, known_as=id), window(query.ids, _BY_ID))
        part = window(query.orphans, _BY_ID)
        orphans = part.of([]) if is_narrowed else snapshot.mappings.orphans(part, entity=id)
        sizes = resources.sizes(found[shown].items + exact.items)
    return visit.render("search.html", found=found, shown=shown, exact=exact, orphans=orphans, sizes=sizes, **form)


def _entry(model: Model, section: str, name: str) -> int:
    try:
        return model.find(section, name).entry.pk
    except Fault as fault:
        raise Refusal(404, fault.code, fault.message) from None
