"""Relations. They wait on disk and attach at the file's end, when every asset has its final name and type."""

from collections import defaultdict
from collections.abc import Callable

import msgspec
from pyroaring import BitMap64

from importer.applier.context import Context
from importer.commands.command import ResourceCommand
from importer.commands.reference import Link, Ref
from importer.kinds import ASSET, RELATION
from importer.model.assuming import FIRST_ASSUMED_PK
from importer.model.model import Model
from importer.report.problem import Fault, pointer
from importer.report.wording import article, quote
from importer.spool import Spool, chunked
from importer.store.rows import Relation, Resource

Triple = tuple[int, int, int]
"""Source, type, target."""


class _Listed(msgspec.Struct, array_like=True, gc=False):
    number: int
    subject: int
    subject_type: int
    links: tuple[Link, ...]


class Relations:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._listed: Spool[_Listed] = Spool(_Listed, context.options.chunk_size)
        self._replaces = context.options.relations == "replace" and context.options.tracker is None
        self._replaced: defaultdict[tuple[int, bool], BitMap64] = defaultdict(BitMap64)
        """For each type and direction, the assets whose set the file replaces."""
        self._stated = BitMap64()
        self._sources = BitMap64()
        self._fitting: set[Triple] = set()

    def defer(self, subject: Resource, command: ResourceCommand) -> None:
        self._listed.append(_Listed(command.number, subject.pk, subject.type, command.links))

    def attach(self, on_chunk: Callable[[], None]) -> None:
        context = self._context
        for chunk in self._listed.chunks():
            refs = {ref for listed in chunk for link in listed.links for ref in link.targets if ref is not None}
            context.resolver.prefetch(ASSET, list(refs))
            context.cache.by_pk.load(listed.subject for listed in chunk if listed.subject in context.retyped)
            known = {ref: context.resolver.peek(ASSET, ref) for ref in refs}
            triples: dict[Triple, None] = {}
            for listed in chunk:
                if listed.subject in context.retyped:
                    listed.subject_type = context.resolver.get(listed.subject).type
                for link in listed.links:
                    self._collect(listed, link, known, triples)
            self._add(list(triples))
            context.cache.flush()
            on_chunk()
        self._drop_unlisted()
        context.ledger.listed[RELATION] |= self._stated

    def _collect(
        self, listed: _Listed, link: Link, known: dict[Ref, Resource | None], triples: dict[Triple, None]
    ) -> None:
        context = self._context
        others = []
        for index, ref in enumerate(link.targets):
            if ref is not None:
                try:
                    other = known[ref] or context.resolver.require(ASSET, ref, pointer("relations", link.key, index))
                    others.append((index, other))
                except Fault as fault:
                    context.fail_late(listed.number, fault)
        outgoing = link.outgoing
        if outgoing is None and (outgoing := self._direction(listed, link, [other for _, other in others])) is None:
            return
        if self._replaces and listed.subject < context.first_pk:
            self._replaced[link.type, outgoing].add(listed.subject)
        for index, other in others:
            if outgoing:
                triple, types = (
                    (listed.subject, link.type, other.pk),
                    (listed.subject_type, link.type, other.type),
                )
            else:
                triple, types = (
                    (other.pk, link.type, listed.subject),
                    (other.type, link.type, listed.subject_type),
                )
            if types not in self._fitting:
                if message := misfit(context.model, *types, advise=True):
                    context.fail_late(
                        listed.number,
                        Fault(
                            "bad-value",
                            message,
                            pointer("relations", link.key, index),
                            f"misfit {types} {outgoing}",
                        ),
                    )
                    continue
                self._fitting.add(types)
            triples[triple] = None
            if context.dependencies is not None and other.pk >= context.first_pk:
                context.dependencies.needs(listed.number, other.pk)

    def _direction(self, listed: _Listed, link: Link, others: list[Resource]) -> bool | None:
        """For a key without one: the only way round in which the assets fit."""
        model = self._context.model
        entry = model[link.type]
        ways = [
            outgoing
            for outgoing, near, far in (
                (True, entry.source, entry.target),
                (False, entry.target, entry.source),
            )
            if model.fits(listed.subject_type, near) and all(model.fits(other.type, far) for other in others)
        ]
        if len(ways) < 2:
            return ways[0] if ways else model.fits(listed.subject_type, entry.source)
        if entry.pk >= FIRST_ASSUMED_PK or not listed.subject_type or not all(other.type for other in others):
            # Taken as given, so there is no telling.
            return True
        if len(others) == sum(ref is not None for ref in link.targets):
            message = (
                f"these assets fit {quote(model.label(entry))} either way round; add :TARGET or :SOURCE to the key"
            )
            self._context.fail_late(
                listed.number,
                Fault("ambiguous", message, pointer("relations", link.key), f"direction {link.key}"),
            )
        return None

    def _add(self, triples: list[Triple]) -> None:
        store, first_pk, sources = self._context.store, self._context.first_pk, self._sources
        # An asset that is new in this file has only the relations that were attached here.
        maybe_stored = [triple for triple in triples if triple[0] < first_pk or triple[0] in sources]
        stored = store.find(Relation, "source type target", maybe_stored)
        self._stated.update([relation.pk for relation in stored])
        if len(stored) < len(triples):
            present = {(relation.source, relation.type, relation.target) for relation in stored}
            new = [Relation(next(store.pks), *triple) for triple in triples if triple not in present]
            store.insert(new)
            self._stated.update([relation.pk for relation in new])
            sources.update([relation.source for relation in new])

    def _drop_unlisted(self) -> None:
        """A replaced set keeps whatever the file states, from either end."""
        store = self._context.store
        for (type, outgoing), subjects in self._replaced.items():
            for chunk in chunked(subjects):
                rows = store.pluck(
                    Relation, "source type" if outgoing else "target type", [(pk, type) for pk in chunk], "pk"
                )
                store.delete(Relation, [pk for (pk,) in rows if pk not in self._stated])


def misfit(model: Model, source_type: int, type: int, target_type: int, *, advise: bool = False) -> str | None:
    """Why assets of these types cannot have such a relation."""
    entry = model[type]
    if model.fits(source_type, entry.source) and model.fits(target_type, entry.target):
        return None
    source, target = (article(model[pk].name) if pk else "an asset" for pk in (source_type, target_type))
    message = f"{quote(model.label(entry))} cannot go from {source} to {target}"
    if advise and model.fits(target_type, entry.source) and model.fits(source_type, entry.target):
        message += "; it fits reversed, so swap :TARGET and :SOURCE, which give the side of the listed assets"
    return message
