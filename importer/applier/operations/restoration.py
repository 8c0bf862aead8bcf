"""Putting back the rows that a job changed, in a catalog that later jobs may have changed too."""

from collections.abc import Callable, Iterator
from itertools import islice
from operator import attrgetter

from pyroaring import BitMap64

from importer.applier.operations import deletion
from importer.applier.operations.model_changes import adapt_stored, convert_values, takes_other_values
from importer.applier.type_fit import misfit_legs, misfit_relations, misfits_around
from importer.changes.change_set import CONTENT, ChangeSet
from importer.errors import InputError
from importer.kinds import COMMUNITY, COMPLEX_RELATION, noun
from importer.model import facts
from importer.model.builtin import stored_model
from importer.model.entry import LEG_TYPES, NOUNS
from importer.model.model import Model
from importer.ownership.aliases import identity
from importer.ownership.reverting import BOOKKEEPING, reverted_row
from importer.report.wording import listing, plural, quote
from importer.resolvers.aliases import Alias
from importer.spool import bitmap, chunked
from importer.store import queries, tables, versions
from importer.store.rows import Claim, Default, Feed, Mapping, Mark, ModelEntry, Relation, Resource, Sync, Versioned
from importer.store.store import Store

RESTORED_WHOLE: tuple[type[Versioned], ...] = (*CONTENT, Feed, Default)


class Restoration:
    def __init__(self, changes: ChangeSet) -> None:
        self._changes, self._store = changes, changes.store
        self._sizes = {row: len(changes.pks(row)) for row in (*RESTORED_WHOLE, *BOOKKEEPING)}
        self.obstacles: list[str] = []
        """Why the undo would leave the catalog inconsistent. If there is any, the caller must roll back."""
        self.side_effects: list[str] = []
        """What else had to be deleted, since it needs a resource that the undo removes."""
        self._needed = BitMap64()
        self._parents = BitMap64()
        self._holders = BitMap64()

    def restore(self, on_progress: Callable[[float], None]) -> None:
        store, done = self._store, 0
        old_model = stored_model(store)
        for row in self._sizes:
            for count in self._put_back(row) if row in RESTORED_WHOLE else self._revert_bookkeeping(row):
                done += count
                on_progress(done / (sum(self._sizes.values()) or 1))
        model = stored_model(store)
        self.obstacles += self._unknown_entries(model)
        self.obstacles += self._ambiguous_entries(model)
        self.obstacles += self._lost_or_circular_parents()
        if not self.obstacles:
            self._remove_dependents(model)
            self.obstacles += self._unfit_values(old_model, model)
            self.obstacles += self._misfits(model)
            self.obstacles += self._duplicate_legs()

    def _restored(self, row: type[Versioned]) -> BitMap64:
        return self._changes.pks(row, "updated", "removed")

    def _put_back(self, row: type[Versioned]) -> Iterator[int]:
        """Yields the size of each chunk."""
        store = self._store
        store.delete(row, self._changes.pks(row))
        if row is Resource:
            for pks in chunked(versions.written_by(store, Resource, self._changes.job, kind=COMPLEX_RELATION)):
                queries.index_legs(store, {pk: set() for pk in pks})
        for chunk in self._changes.chunks(row, "updated", "removed"):
            rows = self._without_clashes(row, [before for before, _ in chunk if before])
            store.insert(rows)
            for restored in rows:
                self._note_references(restored)
            holders = (change for change in chunk if change.kind == COMPLEX_RELATION)
            queries.index_legs(store, {change.row.pk: _assets_of(change.before) for change in holders})
            yield len(chunk)
        yield len(self._changes.pks(row, "added"))

    def _revert_bookkeeping(self, row: type[Versioned]) -> Iterator[int]:
        store, resources = self._store, self._changes.pks(Resource)
        simply_added = BitMap64()
        if row is Claim:  # there may be millions, and those that are as the job left them just go
            simply_added = self._changes.pks(row, "added") - versions.superseded(store, row, self._changes.job)
            store.delete(row, simply_added)
            yield len(simply_added)
        for chunk in self._changes.within({row: self._changes.pks(row) - simply_added}).chunks(row):
            pks = [change.row.pk for change in chunk]
            current = store.get(row, pks)
            rows = [one for change in chunk if (one := reverted_row(current.get(change.row.pk), change, resources))]
            store.delete(row, pks)
            store.insert(self._without_clashes(row, rows))
            yield len(chunk)

    def _note_references(self, row: Versioned) -> None:
        if isinstance(row, Relation):
            self._needed.update((row.source, row.target))
        elif isinstance(row, Mapping) and row.resource:
            self._needed.add(row.resource)
        elif isinstance(row, Resource):
            if row.kind == COMPLEX_RELATION:
                self._needed.update(facts.assets_in(row.facts))
                self._holders.add(row.pk)
            self._parents.update([row.parent] if row.parent else ())

    def _without_clashes(self, row: type[Versioned], rows: list[Versioned]) -> list[Versioned]:
        """Leaves out the rows whose unique keys another row has taken since."""
        for index in tables.VERSIONS[row].current.indexes:
            if index.unique:
                columns = [column.name for column in index.columns]
                key = attrgetter(*columns)
                taken = {key(rival) for rival in self._store.find(row, " ".join(columns), list(map(key, rows)))}
                # A relation that has been stated again is as good as restored.
                self.obstacles += (
                    f"another has taken the place of {row_name(self._store, one)}"
                    for one in rows
                    if key(one) in taken and row is not Relation
                )
                rows = [one for one in rows if key(one) not in taken]
        return rows

    def _unknown_entries(self, model: Model) -> Iterator[str]:
        store = self._store
        used = {pk for entry in model.entries.values() for pk in (entry.parent, entry.source, entry.target)}
        for row in (Resource, Relation, Mark, Default):
            for one in (
                store.scan(row) if self._changes.pks(ModelEntry, "added") else store.rows(row, self._restored(row))
            ):
                used |= entries_used_by(one)
        if gone := used - model.entries.keys() - {0}:
            past = Model.from_rows({row.pk: row for row, _ in store.find_past(ModelEntry, "pk", gone)}.values())
            names = listing(quote(entry.name) for entry in past.entries.values())
            yield f"the model would lack {names or plural(len(gone), 'entry')}, which the catalog uses"

    def _ambiguous_entries(self, model: Model) -> Iterator[str]:
        for entry in (model[pk] for pk in self._restored(ModelEntry)):
            if entry.section != LEG_TYPES and model.rivals(entry):
                yield f"another has taken the place of {NOUNS[entry.section]} {quote(model.label(entry))}"

    def _lost_or_circular_parents(self) -> Iterator[str]:
        store = self._store
        for chunk in store.each(Resource, self._restored(Resource)) if self._absent(self._parents) else ():
            parents = store.get(Resource, {one.parent for one in chunk})
            yield from (
                f"the container of {row_name(store, one)} is gone"
                for one in chunk
                if one.parent and one.parent not in parents
            )
        if any(one.kind == COMMUNITY for one in store.rows(Resource, self._parents)):
            communities = {one.pk: one for one in store.scan(Resource, kind=COMMUNITY)}
            rooted = {0}
            for start in communities.values():
                path, pk = set(), start.pk
                while pk not in rooted and pk not in path and pk in communities:
                    path.add(pk)
                    pk = communities[pk].parent
                if pk in path:
                    yield f"{row_name(store, communities[pk])} would be its own ancestor"
                rooted |= path

    def _absent(self, pks: BitMap64) -> BitMap64:
        return pks - queries.existing(self._store, Resource, pks)

    def _remove_dependents(self, model: Model) -> None:
        store = self._store
        gone = self._changes.pks(Resource, "added") | self._absent(self._needed)
        if not versions.any_written_since(store, self._changes.job, Resource, Relation, Mapping):
            return store.delete(Mark, gone)  # no earlier row can refer to what the job added
        contents = queries.with_descendants(store, gone) - gone
        built_ins = (one for one in store.rows(Resource, contents) if not one.created_in)
        self.obstacles += (f"{row_name(store, one)} is built in" for one in built_ins)
        dependents: dict[str, tuple[type[Versioned], BitMap64]] = {
            "resource": (Resource, contents),
            "relation": (Relation, queries.relations_of(store, gone)),
            "complex relation": (Resource, queries.holders_of(store, gone)),
            "mapping": (Mapping, queries.mappings_of(store, gone)),
        }
        if what := listing(plural(len(pks), noun) for noun, (_, pks) in dependents.items() if pks):
            some = (one for row, pks in dependents.values() for one in store.find(row, "pk", list(islice(pks, 3))))
            names = listing(row_name(store, one) for one in some)
            self.side_effects.append(
                f"resources that would not be there afterwards are needed by {what}, such as {names}"
            )
            deletion.delete(store, model, gone | contents)
        else:
            store.delete(Mark, gone)

    def _unfit_values(self, old_model: Model, model: Model) -> Iterator[str]:
        """Today's values must fit a restored model, and restored values today's model."""
        store = self._store
        then = Model.from_rows(versions.as_of(store, ModelEntry, set(model.entries), self._changes.job - 1).values())
        try:
            adapt_stored(store, old_model.entries, model)
            for pk, entry in then.entries.items():
                if takes_other_values(entry, model[pk]):
                    convert_values(store, model[pk])
        except InputError as error:
            yield error.problems[0].message

    def _misfits(self, model: Model) -> Iterator[str]:
        store = self._store
        for misfits in (
            misfits_around(store, model, self._changes.pks(Resource, "updated")),
            misfit_relations(store, model, self._restored(Relation)),
            misfit_legs(store, model, self._holders),
        ):
            yield from (misfit.message for misfit in misfits)

    def _duplicate_legs(self) -> Iterator[str]:
        """Legs that would match two complex relations, where they did not before the job."""
        store, job, newer = self._store, self._changes.job, dict[Alias, Resource]()
        restored = store.rows(Resource, self._holders)
        assets = bitmap(asset for holder in restored for asset in facts.assets_in(holder.facts))
        for chunk in store.each(Resource, queries.holders_of(store, assets) - self._holders):
            changed = {other.pk: other for other in chunk if other.job > job}
            then = {pk: identity(one) for pk, one in versions.as_of(store, Resource, set(changed), job - 1).items()}
            newer |= {identity(other): other for pk, other in changed.items() if then.get(pk) != identity(other)}
        for holder in store.rows(Resource, self._holders if newer else ()):
            if twin := newer.get(identity(holder)):
                yield f"{row_name(store, holder)} would have the same legs as {row_name(store, twin)}"


def _assets_of(row: Versioned | None) -> set[int]:
    return facts.assets_in(row.facts) if isinstance(row, Resource) else set()


def entries_used_by(row: Versioned) -> set[int]:
    """The model entries that a row refers to."""
    used = {getattr(row, field, 0) for field in ("type", "status", "former_status")}
    if isinstance(row, Default):
        used.add(row.target)
    elif isinstance(row, Resource):
        used |= facts.entries_in(facts.decode(row.facts))
    elif isinstance(row, Claim):
        used |= {
            facts.entry_of(key) for text in (row.stated, row.owned, row.earlier) if text for key in facts.decode(text)
        }
    return used


def row_name(store: Store, row: Versioned) -> str:
    if isinstance(row, Resource):
        return f"{noun(row.kind)} {quote(row.name or row.uuid)}"
    if isinstance(row, Mapping):
        return f"the mapping of entity {quote(row.entity)} of system {quote(row.system)}"
    if isinstance(row, Relation):
        ends = versions.as_of(store, Resource, {row.source, row.target}, store.job)
        source, target = (quote(ends[pk].name) if pk in ends else "an asset" for pk in (row.source, row.target))
        return f"the relation from {source} to {target}"
    if isinstance(row, ModelEntry):
        entry = Model.from_rows([row])[row.pk]
        return f"{NOUNS[entry.section]} {quote(entry.name)}"
    if isinstance(row, Default):
        return f"the default for column {quote(row.column_name)}"
    return f"{'sync' if isinstance(row, Sync) else 'feed'} {quote(getattr(row, 'name', ''))}"
