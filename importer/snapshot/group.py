"""What the groups of queries share: turning a page of rows into values, with a few queries for all of them."""

from collections.abc import Collection, Iterable, Sequence

from importer.kinds import COMPLEX_RELATION
from importer.model import facts
from importer.model.model import Model
from importer.model.outlines import get_outlines
from importer.snapshot.values import Audit, Authorship, Reference, ResourceView
from importer.store import jobs, supplements
from importer.store.rows import Resource
from importer.store.store import Store
from importer.views.namer import Namer, references_of


def reference(row: Resource) -> Reference:
    return Reference(row.uuid, row.kind, row.name)


class QueryGroup:
    def __init__(self, store: Store, model: Model) -> None:
        self._store, self._model = store, model

    def _row(self, id: str) -> Resource | None:
        return next(iter(self._store.find(Resource, "uuid", [id.lower()])), None)

    def _rows(self, ids: Collection[str]) -> dict[str, Resource]:
        return {row.uuid: row for row in self._store.find(Resource, "uuid", set(ids))}

    def _references(self, pks: Iterable[int]) -> dict[int, Reference]:
        return {pk: reference(row) for pk, row in get_outlines(self._store, set(pks)).items()}

    def _audits(self, numbers: Sequence[tuple[int, int]]) -> list[Audit]:
        """From the number of the job that created each row, and of the one that last changed it."""
        pairs = set(numbers)
        found = jobs.authors(self._store, {number for pair in pairs for number in pair})
        authors = {number: Authorship(actor, finished) for number, actor, finished in found}
        audits = {pair: Audit(*map(authors.get, pair)) for pair in pairs}
        return [audits[pair] for pair in numbers]

    def _resources(self, rows: Sequence[Resource]) -> list[ResourceView]:
        namer = Namer(self._store, self._model)
        namer.load(pk for row in rows for pk in references_of(row))
        parents = {pk: reference(namer[pk]) for pk in {row.parent for row in rows} if pk}
        paths = {pk: namer.path(namer[pk]) for pk in parents}
        supplemented = supplements.load(self._store, [row.pk for row in rows])
        return [
            ResourceView(
                id=row.uuid,
                kind=row.kind,
                name=namer.label(row) if row.kind == COMPLEX_RELATION else row.name,
                display_name=row.display_name,
                type=self._model.entries.get(row.type),
                status=self._model.entries.get(row.status),
                parent=parents.get(row.parent),
                path=paths.get(row.parent, ()),
                audit=audit,
                facts=facts.decode(row.facts),
                excluded_from_hyperlinking=supplements.EXCLUDED in supplemented[row.pk],
            )
            for row, audit in zip(rows, self._audits([(row.created_in, row.job) for row in rows]), strict=True)
        ]
