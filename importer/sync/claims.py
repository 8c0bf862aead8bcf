"""Ownership of single attributes, tags, owners and descriptions."""

from collections import Counter
from collections.abc import Collection, Iterable

from pyroaring import BitMap64

from importer.applier.options import Statement
from importer.model import facts
from importer.spool import bitmap, chunked
from importer.store import queries
from importer.store.rows import Claim, Resource
from importer.store.store import Store
from importer.sync.state import State

Values = set[tuple[str, str]]

_SHIFT = 36  # a claim's `pk` holds its sync's slot above this many bits, and its resource's `pk` below


def _values(text: str) -> Values:
    return facts.pairs(facts.decode(text))


def _owned(claim: Claim) -> Values:
    return _values(claim.stated if claim.owned is None else claim.owned)


def _claim(pk: int, stated: Values, owned: Values) -> Claim:
    return Claim(pk, facts.from_pairs(stated), None if owned == stated else facts.from_pairs(owned))


class Claims:
    """The applier's `Tracker`. A sync owns the values that it added, adopted, or shares with a sync that owns them."""

    def __init__(
        self,
        store: Store,
        state: State,
        others: list[State],
        *,
        adopt: bool = False,
        removes_missing: bool = False,
        leaving: BitMap64 | None = None,
        unknown: dict[int, set[str]] | None = None,
    ) -> None:
        """`leaving` and `unknown` are an upsert's: it abandons only those, and keeps what it stated under these."""
        self._leaving, self._unknown = leaving, unknown or {}
        self._store, self._state, self._adopt = store, state, adopt
        self._base = state.slot << _SHIFT
        self._others = [(other.slot << _SHIFT, other.resources - other.absent) for other in others]
        self.removes_missing = removes_missing
        self.lost: Counter[str] = Counter()
        """By attribute key, how many of its values this job took away with nothing in their place."""

    def abandons(self, pk: int) -> bool:
        return (
            pk in self._state.owned and pk not in self._state.listed and (self._leaving is None or pk in self._leaving)
        )

    def record(self, statements: list[Statement], *, clears: bool) -> None:
        store, base, listed = self._store, self._base, self._state.listed
        first_pk = store.first_pk
        known = [resource.pk for resource, _, _, first in statements if resource.pk < first_pk or not first]
        stored = store.get(Claim, [base + pk for pk in known])
        claims = dict(stored)
        shared = self._of_others(known)
        for resource, given, before, first in statements:
            pk = base + resource.pk
            claim = claims.get(pk)
            restarts = first and resource.pk not in listed
            if claim is None:
                if given == facts.EMPTY:
                    continue
                if before == facts.EMPTY and "[]" not in given:
                    claims[pk] = Claim(pk, given, None)
                    continue
                claim = Claim(pk, facts.EMPTY, None)
            elif claim.stated == given and claim.owned is None and before == resource.facts:
                continue
            ownable = self._ownable(given, before, shared.get(resource.pk, []), clears)
            claims[pk] = self._restated(claim, resource, given, ownable, restarts)
        store.insert([claim for pk, claim in claims.items() if pk not in stored])
        store.replace(
            [
                new
                for pk, old in stored.items()
                if (new := claims[pk]) is not old and (new.stated, new.owned) != (old.stated, old.owned)
            ]
        )

    def _ownable(self, given: str, before: str, shared: list[Claim], clears: bool) -> Values:
        values, had = _values(given), _values(before)
        ownable = values if self._adopt else (values - had) | (values & set().union(*map(_owned, shared)))
        # What a command clears is owned and not stated, so it goes at the cycle's end, past the guard.
        cleared = {key for key, stated in facts.decode(given).items() if not stated}
        return ownable | {
            (key, value)
            for key, value in had
            if key in cleared and (key in facts.SINGLE or (clears and key[0] == facts.ATTRIBUTE))
        }

    def _restated(self, claim: Claim, resource: Resource, given: str, ownable: Values, restarts: bool) -> Claim:
        values = _values(given)
        if unknown := self._unknown.get(resource.pk):
            values |= {(key, value) for key, value in _values(claim.stated) if key in unknown}
        owned = (_owned(claim) | ownable) & _values(resource.facts)
        return _claim(claim.pk, values if restarts else values | _values(claim.stated), owned)

    def _of_others(self, pks: Collection[int]) -> dict[int, list[Claim]]:
        claims: dict[int, list[Claim]] = {}
        for base, listed in self._others:
            for claim in self._store.find(Claim, "pk", [base + pk for pk in listed & BitMap64(pks)]):
                claims.setdefault(claim.pk - base, []).append(claim)
        return claims

    def _resources(self, *, divergent: bool = False) -> BitMap64:
        claims = queries.claims_between(self._store, self._base, self._base + (1 << _SHIFT), divergent=divergent)
        return bitmap(pk - self._base for pk in claims)

    def withdraw_dropped(self) -> None:
        """From the resources still listed, take the sync's own values that it no longer states."""
        store = self._store
        for resources in store.each(Resource, self._resources(divergent=True) & self._state.listed):
            pks = [resource.pk for resource in resources]
            claims, shared = store.get(Claim, [self._base + pk for pk in pks]), self._of_others(pks)
            changed, settled = [], []
            for resource in resources:
                claim = claims[self._base + resource.pk]
                stated, owned, present = _values(claim.stated), _owned(claim), _values(resource.facts)
                if owned <= stated:
                    continue
                settled.append(_claim(claim.pk, stated, owned & stated))
                wanted = set().union(
                    stated, *(_values(other.stated) | _owned(other) for other in shared.get(resource.pk, ()))
                )
                if dropped := (owned - wanted) & present:
                    replaced = {key for key, _ in stated}
                    self.lost.update(key for key, _ in dropped if key[0] == facts.ATTRIBUTE and key not in replaced)
                    resource.facts = facts.from_pairs(present - dropped)
                    changed.append(resource)
            store.replace(changed)
            store.replace(settled)

    def count_stated(self, resources: BitMap64) -> Counter[str]:
        """By key, how many values the sync states about these resources."""
        claims = self._store.each(Claim, (self._base + pk for pk in resources))
        return Counter(key for chunk in claims for claim in chunk for key, _ in _values(claim.stated))

    def release(self, resources: Iterable[int] | None = None) -> None:
        """Forget the claims on some resources, or on all."""
        for chunk in chunked(self._resources() if resources is None else resources):
            self._store.delete(Claim, [self._base + pk for pk in chunk])
