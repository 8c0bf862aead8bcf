"""The catalog's front page, and searching it."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from fastapi import Query, Response
from pydantic import BaseModel, Field

from importer.kinds import ASSET, COMMUNITY, DOMAIN
from importer.model.entry import ASSET_TYPES, STATUSES
from importer.model.model import Model
from importer.report.problem import Fault
from importer.service.errors import Refusal
from importer.service.rest.wire import Text
from importer.service.web import listings
from importer.service.web.listings import Line
from importer.service.web.pages import page_router
from importer.service.web.paging import Paged, window
from importer.service.web.visits import Reading
from importer.store import browsing
from importer.store.rows import Resource
from importer.views.namer import Namer

router = page_router()

_KINDS = {"assets": ASSET, "domains": DOMAIN, "communities": COMMUNITY}
_MOST_EXACT = 10


class Filter(BaseModel):
    """The fields of the `search` macro."""

    q: Text = ""
    type: Text = ""
    status: Text = ""
    page: int = Field(1, ge=1, le=10**9)

    @property
    def is_set(self) -> bool:
        return bool(self.q.strip() or self.type or self.status)

    def find(self, namer: Namer, kind: int, parent: int | None = None) -> Paged[Line]:
        type, status = _entry(namer.model, ASSET_TYPES, self.type), _entry(namer.model, STATUSES, self.status)
        name = self.q.strip()
        return listings.search(namer, kind, window(self.page), name=name, parent=parent, type=type, status=status)

    def form(self, model: Model) -> dict[str, Any]:
        types, statuses = (sorted(entry.name for entry in model.section(name)) for name in (ASSET_TYPES, STATUSES))
        return {"filter": self, "types": types, "statuses": statuses}


class Search(Filter):
    kind: Literal["assets", "domains", "communities"] | None = None


@router.get("/catalog")
def search(visit: Reading, query: Annotated[Search, Query()]) -> Response:
    with visit.service.catalog.database.read() as store:
        namer = Namer(store, visit.service.model_of(store))
        form = query.form(namer.model)
        if not query.is_set:
            roots = listings.search(namer, COMMUNITY, window(query.page), parent=0)
            return visit.render("catalog.html", communities=roots, **form)
        kinds: Sequence[str] = ["assets"] if query.type or query.status else list(_KINDS)
        found = {name: query.find(namer, _KINDS[name]) for name in kinds}
        shown = query.kind if query.kind in found else next((name for name in found if found[name].total), "assets")
        text = query.q.strip()
        exact = [*store.find(Resource, "uuid", [text.lower()]), *browsing.mapped_as(store, text, _MOST_EXACT)]
        on_page = {line.id for line in found[shown].items}
        exact = [resource for resource in exact if resource.uuid not in on_page and query.page == 1]
        return visit.render("search.html", found=found, shown=shown, exact=listings.lines(namer, exact), **form)


def _entry(model: Model, section: str, name: str) -> int:
    try:
        return model.find(section, name).entry.pk if name else 0
    except Fault as fault:
        raise Refusal(404, fault.code, fault.message) from None
