"""Relations. They wait on disk and attach at the file's end, when every asset has its final name and type."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import filterfalse

from pyroaring import BitMap64

from importer.applier.merging.merger import Merger
from importer.applier.outcome import Outcome
from importer.applier.problems.collector import Problems
from importer.applier.steps.idempotency import IdempotencyCheck
from importer.applier.steps.order import OrderCheck
from importer.applier.steps.receipts import Issuer
from importer.applier.type_fit import misfit
from importer.applier.workspace import Workspace
from importer.commands.command import ResourceCommand
from importer.commands.reference import Link, unpack
from importer.kinds import ASSET, RELATION
from importer.model.assuming import FIRST_ASSUMED_PK
from importer.receipts.page import Page
from importer.report.problem import Fault, pointer
from importer.report.wording import quote
from importer.spool import Spool, chunked
from importer.store.rows import Relation, Resource

Triple = tuple[int, int, int]
"""Source, type, target."""
_BY_SOURCE, _BY_TARGET = 1, 2

_Listed = tuple[int, int, int, bytes]
"""A command's number, its subject, the subject's type, and its packed links."""


@dataclass(slots=True)
class _Resolved:
    """A command's links, resolved. They hold for any subject of the same type."""

    others: list[tuple[int, bool, int]] = field(default_factory=list)
    """The relation type, whether the subject is the source, and the asset at the other end."""
    keys: list[tuple[int, bool]] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    trace: tuple[int, ...] = ()


class _RecurringLinks(dict[tuple[int, bytes], _Resolved]):
    """Links that come up in more than one chunk. Keeping them saves 8% on a shuffled file of 30,000 commands."""

    _MOST_KEPT, _MOST_BYTES = 50_000, 1000

    def __init__(self) -> None:
        self._seen = BitMap64()

    def offer(self, key: tuple[int, bytes], resolved: _Resolved) -> None:
        digest = hash(key) % 2**24  # so that `_seen` stays within 2 MB; a collision only keeps one too many
        if digest in self._seen and len(self) < self._MOST_KEPT and len(key[1]) < self._MOST_BYTES:
            self[key] = resolved
        self._seen.add(digest)


class Relations:
    def __init__(
        self,
        workspace: Workspace,
        problems: Problems,
        outcome: Outcome,
        merger: Merger,
        idempotency: IdempotencyCheck,
        order: OrderCheck | None,
        issuer: Issuer | None,
    ) -> None:
        self._order, self._issuer = order, issuer
        self._workspace, self._resolver = workspace, workspace.resolver
        self._problems, self._outcome, self._merger, self._idempotency = problems, outcome, merger, idempotency
        self._listed: Spool[_Listed] = Spool(_Listed, workspace.options.chunk_size)
        self._replaced: defaultdict[tuple[int, bool], BitMap64] = defaultdict(BitMap64)
        """For each type and direction, the assets whose set the file replaces."""
        self._stated = BitMap64()
        self._sources = BitMap64()
        self._recurring = _RecurringLinks()
        self._misfit = cache(partial(misfit, workspace.model, advise=True))

    def defer(self, subject: Resource, command: ResourceCommand) -> None:
        self._listed.append((command.number, subject.pk, subject.type, command.packed_links))

    def attach(self, on_chunk: Callable[[], None], *, types_changed: bool) -> None:
        for chunk in self._listed.chunks():
            if types_changed:
                self._resolver.cache.by_pk.load(subject for _, subject, _, _ in chunk)
                chunk = [(number, pk, self._resolver.get(pk).type, links) for number, pk, _, links in chunk]
            resolved = self._resolve_all(chunk)
            pks = self._add(self._triples(chunk, resolved))
            if self._issuer and self._issuer.wants(subject for _, subject, _, _ in chunk):
                self._issuer.add_relations(_receipts(chunk, resolved, pks))
            self._idempotency.compact()
            self._workspace.writer.flush()
            on_chunk()
        if self._order is not None:
            self._order.end_relations()
        self._drop_unlisted()
        self._outcome.listed[RELATION] |= self._stated

    def _resolve_all(self, chunk: list[_Listed]) -> dict[tuple[int, bytes], _Resolved]:
        keys = dict.fromkeys(listed[2:] for listed in chunk)
        resolved = {key: self._recurring[key] for key in keys if key in self._recurring}
        unknown = {key: unpack(key[1]) for key in keys if key not in resolved}
        refs = [ref for links in unknown.values() for link in links for ref in link.targets if ref is not None]
        self._resolver.prefetch(ASSET, refs)
        for key, links in unknown.items():
            resolved[key] = self._resolve(key[0], links)
            self._recurring.offer(key, resolved[key])
        return resolved

    def _triples(self, chunk: list[_Listed], resolved: dict[tuple[int, bytes], _Resolved]) -> dict[Triple, int]:
        """The relations that a chunk states, each with the ends that state it."""
        first_pk, dependencies, replaces = (
            self._workspace.first_pk,
            self._problems.dependencies,
            self._merger.replaces_relations,
        )
        triples: dict[Triple, int] = {}
        for number, subject, subject_type, packed in chunk:
            links = resolved[subject_type, packed]
            for type, outgoing, other in links.others:
                triple = (subject, type, other) if outgoing else (other, type, subject)
                triples[triple] = triples.get(triple, 0) | (_BY_SOURCE if outgoing else _BY_TARGET)
                if dependencies is not None and other >= first_pk:
                    dependencies.needs(number, other)
                if self._order is not None:
                    self._order.note_relation(number, triple, other)
            if replaces and subject < first_pk:
                for key in links.keys:
                    self._replaced[key].add(subject)
            for fault in links.faults:
                self._problems.fail_late(number, fault)
        return triples

    def _resolve(self, subject_type: int, links: tuple[Link, ...]) -> _Resolved:
        resolved, trace = _Resolved(), list[int]()
        self._resolver.trace = trace
        for link in links:
            others = []
            for index, ref in enumerate(link.targets):
                try:
                    if ref is not None:
                        others.append((index, self._resolver.require(ASSET, ref, "")))
                except Fault as fault:
                    fault.path = pointer("relations", link.key, index) + fault.path
                    resolved.faults.append(fault.with_traceback(None))
            outgoing = link.outgoing
            if outgoing is None:
                outgoing = self._direction(subject_type, link, [other for _, other in others], resolved.faults)
                if outgoing is None:
                    continue
            resolved.keys.append((link.type, outgoing))
            for index, other in others:
                source, target = (subject_type, other.type) if outgoing else (other.type, subject_type)
                if message := self._misfit(source, link.type, target):
                    path = pointer("relations", link.key, index)
                    resolved.faults.append(Fault("bad-value", message, path, cause=f"{link.key} {message}"))
                else:
                    resolved.others.append((link.type, outgoing, other.pk))
                    self._idempotency.referred_to.add(other.pk)
        resolved.trace, self._resolver.trace = tuple(trace), None
        return resolved

    def _direction(self, subject_type: int, link: Link, others: list[Resource], faults: list[Fault]) -> bool | None:
        """For a key without :TARGET or :SOURCE: whether the subject is the source, if only one way fits."""
        model = self._workspace.model
        entry = model[link.type]
        ends = {True: (entry.source, entry.target), False: (entry.target, entry.source)}
        ways = [
            outgoing
            for outgoing, (near, far) in ends.items()
            if model.fits(subject_type, near) and all(model.fits(other.type, far) for other in others)
        ]
        if len(ways) < 2:
            return ways[0] if ways else model.fits(subject_type, entry.source)
        is_assumed = entry.pk >= FIRST_ASSUMED_PK or entry.name.lower() == entry.id  # also once it has been stored
        if is_assumed or not subject_type or not all(other.type for other in others):
            return True  # with an assumed type, either way may be right
        if len(others) == sum(ref is not None for ref in link.targets):
            message = f"these assets fit {quote(model.label(entry))} either way round; add :TARGET or :SOURCE"
            faults.append(Fault("ambiguous", message, pointer("relations", link.key), f"direction {link.key}"))
        return None

    def _add(self, triples: dict[Triple, int]) -> dict[Triple, int]:
        """Returns the relations' keys."""
        store, first_pk, sources = self._workspace.store, self._workspace.first_pk, self._sources
        # An asset that is new in this file has only the relations that were attached here.
        maybe_stored = [triple for triple in triples if triple[0] < first_pk or triple[0] in sources]
        rows = store.pluck(Relation, "source type target", maybe_stored, "source type target pk")
        pks = {row[:3]: row[3] for row in rows}
        if new := dict(zip(filterfalse(pks.__contains__, triples), store.pks, strict=False)):
            new_sources, types, targets = zip(*new, strict=True)
            store.insert(list(map(Relation, new.values(), new_sources, types, targets)))
            sources.update(new_sources)
            pks |= new
        self._stated.update(pks.values())
        if self._merger.records_ends:
            self._outcome.by_source.update([pk for triple, pk in pks.items() if triples[triple] & _BY_SOURCE])
            self._outcome.by_target.update([pk for triple, pk in pks.items() if triples[triple] & _BY_TARGET])
        return pks

    def _drop_unlisted(self) -> None:
        """Where a command replaces an asset's relations, delete those that the file states from neither end."""
        store = self._workspace.store
        for (type, outgoing), subjects in self._replaced.items():
            by = "source type" if outgoing else "target type"
            for chunk in chunked(subjects):
                rows = store.pluck(Relation, by, [(pk, type) for pk in chunk], "pk")
                store.delete(Relation, [pk for (pk,) in rows if pk not in self._stated])


def _receipts(chunk: list[_Listed], resolved: dict[tuple[int, bytes], _Resolved], pks: dict[Triple, int]) -> Page:
    page = Page(traces=defaultdict(list))
    for _, subject, subject_type, packed in chunk:
        links = resolved[subject_type, packed]
        page.traces[links.trace].append(subject)
        for type, outgoing, other in links.others:
            page.assets.append(subject)
            page.relations.append(pks[(subject, type, other) if outgoing else (other, type, subject)])
            page.other_ends.append(other)
            page.outgoing.append(outgoing)
    return page
