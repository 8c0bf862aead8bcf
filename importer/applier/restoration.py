"""Putting back the rows that a job changed, in a catalog that may have moved on since."""

from collections.abc import Iterator
from operator import attrgetter

from pyroaring import BitMap64

from importer.applier import deletion
from importer.applier.model_changes import refit
from importer.applier.soundness import misfit_legs, misfit_relations, misfits_around
from importer.errors import InputError
from importer.kinds import ASSET, COMMUNITY, COMPLEX_RELATION, noun
from importer.model import facts
from importer.model.builtin import stored_model
from importer.model.model import Model
from importer.report.wording import listing, plural, quote
from importer.spool import bitmap
from importer.store import queries, tables, versions
from importer.store.rows import Mapping, Mark, ModelEntry, Relation, Resource, Versioned
from importer.store.store import Store


class Restoration:
    def __init__(self, store: Store, job: int) -> None:
        self._store, self._job = store, job
        self._restored = {row: versions.replaced_by(store, row, job) for row in tables.VERSIONS}
        self._written = {row: versions.written_by(store, row, job) for row in tables.VERSIONS}
        self.is_empty = not any(self._restored.values()) and not any(self._written.values())
        self.obstacles: list[str] = []
        """Why the catalog would be unsound; the caller must roll back."""
        self.casualties: list[str] = []
        """What else had to go for it to be sound."""
        self._needed = BitMap64()
        self._parents = BitMap64()
        self._retyped = BitMap64()

    def restore(self) -> None:
        store = self._store
        old_model = stored_model(store)
        for row in tables.VERSIONS:
            self._put_back(row)
        model = stored_model(store)
        self.obstacles += self._unknown_entries(model)
        self.obstacles += self._lost_or_circular_parents()
        if not self.obstacles:
            self._remove_dependents(model)
            self.obstacles += self._misfits(old_model, model)

    def _put_back(self, row: type[Versioned]) -> None:
        store, affected = self._store, self._restored[row] | self._written[row]
        store.delete(row, affected)
        for pairs in versions.changes(store, row, self._job, affected if row is Resource else self._restored[row]):
            rows = self._without_clashes(row, [before for before, _ in pairs if before])
            store.insert(rows)
            for restored in rows:
                self._note_references(restored)
            queries.index_legs(
                store,
                {
                    version.pk: facts.assets_in(version.facts) if version is before else set()
                    for before, after in pairs
                    if isinstance(version := before or after, Resource) and version.kind == COMPLEX_RELATION
                },
            )

    def _note_references(self, row: Versioned) -> None:
        if isinstance(row, Relation):
            self._needed.update((row.source, row.target))
        elif isinstance(row, Mapping) and row.resource:
            self._needed.add(row.resource)
        elif isinstance(row, Resource):
            self._needed.update(facts.assets_in(row.facts) if row.kind == COMPLEX_RELATION else ())
            self._parents.update([row.parent] if row.parent else ())
            self._retyped.update([row.pk] if row.kind == ASSET and row.pk in self._written[Resource] else ())

    def _without_clashes(self, row: type[Versioned], rows: list[Versioned]) -> list[Versioned]:
        """Leaves out the rows whose unique keys another row has taken since."""
        for index in tables.VERSIONS[row].current.indexes:
            if index.unique:
                columns = [column.name for column in index.columns]
                key = attrgetter(*columns)
                taken = {key(rival) for rival in self._store.find(row, " ".join(columns), list(map(key, rows)))}
                # A relation that has been stated again is as good as restored.
                self.obstacles += (
                    f"another has taken the place of {_name(one)}"
                    for one in rows
                    if key(one) in taken and row is not Relation
                )
                rows = [one for one in rows if key(one) not in taken]
        return rows

    def _unknown_entries(self, model: Model) -> Iterator[str]:
        store = self._store
        used = {pk for entry in model.entries.values() for pk in (entry.parent, entry.source, entry.target)}
        for row in (Resource, Relation, Mark):
            if self._written[ModelEntry]:
                rows: Iterator[Versioned] = store.scan(row)
            else:
                rows = (one for chunk in store.each(row, self._restored[row]) for one in chunk)
            for one in rows:
                used.update(getattr(one, field, 0) for field in ("type", "status", "former_status"))
                used.update(facts.entries_in(facts.decode(one.facts)) if isinstance(one, Resource) else ())
        if gone := used - model.entries.keys() - {0}:
            past = Model.from_rows({row.pk: row for row, _ in store.find_past(ModelEntry, "pk", gone)}.values())
            names = listing(quote(entry.name) for entry in past.entries.values())
            yield f"the model would lack {names or plural(len(gone), 'entry')}, which the catalog uses"

    def _lost_or_circular_parents(self) -> Iterator[str]:
        store = self._store
        for chunk in store.each(Resource, self._restored[Resource]) if self._absent(self._parents) else ():
            parents = store.get(Resource, {one.parent for one in chunk})
            yield from (
                f"the container of {_name(one)} is gone" for one in chunk if one.parent and one.parent not in parents
            )
        if any(one.kind == COMMUNITY for chunk in store.each(Resource, self._parents) for one in chunk):
            communities = {one.pk: one for one in store.scan(Resource, kind=COMMUNITY)}
            rooted = {0}
            for start in communities.values():
                trail, pk = set(), start.pk
                while pk not in rooted and pk not in trail and pk in communities:
                    trail.add(pk)
                    pk = communities[pk].parent
                if pk in trail:
                    yield f"{_name(communities[pk])} would be its own ancestor"
                rooted |= trail

    def _absent(self, pks: BitMap64) -> BitMap64:
        return pks - bitmap(one.pk for chunk in self._store.each(Resource, pks) for one in chunk)

    def _remove_dependents(self, model: Model) -> None:
        store = self._store
        gone = (self._written[Resource] - self._restored[Resource]) | self._absent(self._needed)
        contents = queries.with_descendants(store, gone) - gone
        self.obstacles += (
            f"{_name(one)} is built in" for chunk in store.each(Resource, contents) for one in chunk if not one.born
        )
        dependents = {
            "resource": contents,
            "relation": queries.relations_of(store, gone),
            "complex relation": queries.holders_of(store, gone),
            "mapping": queries.mappings_of(store, gone),
        }
        if what := listing(plural(len(pks), noun) for noun, pks in dependents.items() if pks):
            self.casualties.append(f"resources that would not be there afterwards are needed by {what}")
        deletion.delete(store, model, gone | contents)

    def _misfits(self, old_model: Model, model: Model) -> Iterator[str]:
        store = self._store
        try:
            refit(store, old_model.entries, model)
        except InputError as error:
            yield error.problems[0].message
        for misfits in (
            misfits_around(store, model, self._retyped),
            misfit_relations(store, model, self._restored[Relation]),
            misfit_legs(store, model, self._restored[Resource]),
        ):
            yield from (misfit.message for misfit in misfits)


def _name(row: Versioned) -> str:
    if isinstance(row, Resource):
        return f"{noun(row.kind)} {quote(row.name or row.uuid)}"
    if isinstance(row, Mapping):
        return f"the mapping of entity {quote(row.entity)} of system {quote(row.system)}"
    return f"sync {quote(getattr(row, 'name', ''))}"
