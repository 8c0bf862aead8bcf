"""The mappings whose resource is gone."""

from fastapi import Response

from importer.resolvers.selector import require_storable
from importer.service.jobs.task import Task
from importer.service.rest.wire import Text
from importer.service.web.pages import page_router
from importer.service.web.paging import Paged, PageNumber, window
from importer.service.web.visits import Reading, Writing
from importer.store import browsing, lookups
from importer.store.rows import Mapping, Resource
from importer.store.store import Store

router = page_router()

_MOST_SYSTEMS = 200


@router.get("/orphans")
def list_orphans(visit: Reading, system: Text = "", page: PageNumber = 1) -> Response:
    with visit.service.catalog.database.read() as store:
        orphans = Paged(*browsing.mappings(store, window(page), None, system), window(page))
        return visit.render(
            "orphans.html",
            orphans=orphans,
            system=system,
            systems=browsing.orphans_by_system(store, _MOST_SYSTEMS),
            former=_former_targets(store, [orphan.pk for orphan in orphans.items]),
            authors=lookups.authors(store, {orphan.job for orphan in orphans.items}),
        )


def _former_targets(store: Store, orphans: list[int]) -> dict[int, Resource]:
    """What each last led to, as far as the history goes back."""
    mappings = sorted(store.find_past(Mapping, "pk", orphans), key=lambda past: past[1])
    targets = {mapping.pk: mapping.resource for mapping, _ in mappings if mapping.resource}
    resources = sorted(store.find_past(Resource, "pk", set(targets.values())), key=lambda past: past[1])
    last = {resource.pk: resource for resource, _ in resources}
    return {orphan: last[target] for orphan, target in targets.items() if target in last}


@router.post("/orphans/prune")
def preview_pruning(visit: Writing) -> Response:
    require_storable(system := visit.form.text("system"))
    return visit.submit(Task("prune_mappings", [system or None], dry_run=True))
