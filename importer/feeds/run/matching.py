"""Matching a feed's domains and assets with those of other feeds, so that one table is one asset.

Each feed keeps its own system and keys. Matching only points the feed's mappings at resources that exist, before its
commands are applied. It goes by the names that the others have stated, so a steward's rename or move hides nothing.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from pyroaring import BitMap64

from importer.feeds.definition.definition import Definition
from importer.feeds.expressions.expression import Data
from importer.feeds.plugin import FeedSource
from importer.feeds.run.domain_matching import DomainMatching, Syncs
from importer.feeds.run.existence import apply_ahead, mapping_command, rekey, resources_of
from importer.feeds.run.spellings import Entity, Known, Spellings
from importer.feeds.run.staging import Staging
from importer.jobs.job import Job
from importer.kinds import ASSET, DOMAIN
from importer.ownership.state import State, states
from importer.report.problem import Problem
from importer.report.wording import did_you_mean, listing, plural, quote
from importer.resolvers.aliases import Aliases
from importer.spool import Spool, chunked, scratch, union
from importer.store import queries
from importer.store.rows import Mapping, Resource, Sync, name_key

_TABLES = """
CREATE TABLE ours (domain INTEGER, folded TEXT, name TEXT, entity TEXT, asset INTEGER);
CREATE TABLE theirs (domain INTEGER, folded TEXT, name TEXT, asset INTEGER, precedence INTEGER)
"""
# A table sorts before its columns. Of the syncs that know an asset, the one that decides its name comes last.
_BY_FOLDED_NAME = """
SELECT domain, folded, name, entity, asset, NULL AS precedence FROM ours
UNION ALL SELECT domain, folded, name, NULL, asset, precedence FROM theirs ORDER BY domain, folded, precedence
"""
_OUR_OWN = -(2**31)
"""The precedence of the names that the feed itself stated in earlier runs."""
_MOST_WARNINGS = 20


class Matching:
    def __init__(self, job: Job, feed: Definition, source: FeedSource, staging: Staging, last_commit: int) -> None:
        self._job, self._store, self._feed, self._source, self._staging = job, job.store, feed, source, staging
        self._last_commit, self._database = last_commit, source.database_name(source.settings)
        self.aliases = Aliases()
        """For the communities and domains that the feed identifies by name, and that exist under another."""
        self.left = BitMap64()
        """The assets that its entities had, and have left for a better match."""
        self._shared = Counter[int]()
        """By domain, how many of the tables and columns that it names are another feed's too."""

    def settle(self) -> list[Problem]:
        """Returns the errors. A feed that reads a database takes part unasked, once another feed looks for it."""
        feed, source = self._feed, self._source
        if not feed.match and not self._database:
            return []
        known = states(self._store)
        own = known.pop(feed.name, None) or State(0, feed.name, 0)
        self._syncs = syncs = Syncs(own, [one for one in known.values() if _meet(feed, one)], list(known.values()))
        if not feed.match and not syncs.peers:
            return []
        for name in [] if isinstance(feed.match, bool) else [name for name in feed.match if name not in known]:
            self._job.warn("not-found", f'"match" names {quote(name)}, which has not run{did_you_mean(name, known)}')
        domains = DomainMatching(self._job, feed, source, syncs, self.aliases)
        if errors := domains.settle(self._domain_commands()):
            return errors
        self._peers = [peer for peer in syncs.peers if peer.held[DOMAIN].intersect(domains.found)]
        if self._peers or (feed.match and feed.mode == "mirror" and own.held[ASSET]):
            self._match_assets(domains)
        self._tell_of_shared(domains.found - own.held[DOMAIN])
        return []

    def _commands(self, resource_type: str) -> Iterator[Data]:
        commands = self._staging.commands(self._feed.name).read(self._job.model, [])
        return (command for command in commands if command["resourceType"] == resource_type)

    def _domain_commands(self) -> Iterator[Data]:
        yield from (command for command in self._feed.commands if command.get("resourceType") == "Domain")
        if any(target.template.fields.get("resourceType") == "Domain" for target in self._feed.targets):
            yield from self._commands("Domain")

    def _match_assets(self, domains: DomainMatching) -> None:
        self._names, self._mapped = scratch(self, _TABLES), BitMap64()
        is_unsettled, own = self._note_ours(domains), self._syncs.own
        if not (is_unsettled or domains.has_moved or self._have_peers_changed()):
            return
        for peer in self._peers:
            self._note_theirs(peer, peer.held[ASSET], peer.settings.precedence)
        if self._feed.mode == "mirror":  # an upsert cannot tell that the old spelling has gone
            self._note_theirs(own, own.held[ASSET] - self._mapped, _OUR_OWN)
        matches: Spool[tuple[Entity, int]] = Spool(tuple[Entity, int])
        spellings = Spellings(self._feed.precedence, self._mapped, self._was_shared)
        for (domain, folded), group in groupby(self._names.execute(_BY_FOLDED_NAME), itemgetter(0, 1)):
            ours, theirs = [], {}
            for _, _, name, entity, asset, precedence in group:
                if entity:
                    ours.append(Entity(name, entity, asset))
                else:
                    theirs[asset] = Known(name, asset, precedence)
            found = spellings.match(domain, ours, theirs) if ours else []
            for match in found:
                matches.append(match)
            if "." in folded:
                self._shared[domain] += len({one for one, _ in found} | {one for one in ours if one.asset in theirs})
        for chunk in matches.chunks():
            self._map(chunk)
        self._warn(spellings)

    def _have_peers_changed(self) -> bool:
        """Whether one lists other things than when the feed last ran. An upsert read other records then anyway."""
        syncs = self._store.find(Sync, "pk", [peer.pk for peer in self._peers])
        return self._feed.mode == "mirror" and any(sync.job > self._last_commit for sync in syncs)

    def _note_ours(self, domains: DomainMatching) -> bool:
        """Returns whether some entity has no asset yet, or seems to have the wrong one."""
        is_unsettled = False
        named = (
            (domains.find(command["domain"]), command["name"], command["identifier"]["externalEntityId"])
            for command in self._commands("Asset")
            if isinstance(command.get("name"), str) and "domain" in command and "syncAction" not in command
        )
        for chunk in chunked(named):
            assets = resources_of(self._store, self._feed.system, [entity for _, _, entity in chunk])
            rows = [(domain, name.lower(), name, key, assets.get(key, 0)) for domain, name, key in chunk if domain]
            self._names.executemany("INSERT INTO ours VALUES (?, ?, ?, ?, ?)", rows)
            self._mapped.update(assets.values())
            places = {(name_key(name), domain): asset for domain, _, name, _, asset in rows}
            is_unsettled = is_unsettled or not all(places.values()) or self._are_misplaced(places)
            self._job.pulse()
        return is_unsettled

    def _are_misplaced(self, assets: dict[tuple[str, int], int]) -> bool:
        """Whether an upsert's name belongs to another asset than its own, or is now stated for another domain."""
        if self._feed.mode == "mirror":
            return False
        namesakes = self._store.pluck(Resource, "name_key scope", assets, "name_key scope pk")
        claims = self._syncs.own.author.claims(self._store, assets.values())
        has_moved = any(pk in claims and claims[pk].parent != domain for (_, domain), pk in assets.items())
        return has_moved or any(assets[name, domain] != pk for name, domain, pk in namesakes)

    def _note_theirs(self, sync: State, assets: BitMap64, precedence: int) -> None:
        author = sync.author
        for chunk in chunked(queries.existing(self._store, Resource, assets - sync.enriched)):
            claims = author.claims(self._store, chunk).items()
            rows = [(claim.parent, claim.name.lower(), claim.name, pk, precedence) for pk, claim in claims]
            self._names.executemany("INSERT INTO theirs VALUES (?, ?, ?, ?, ?)", rows)
            self._job.pulse()

    def _was_shared(self, asset: int) -> bool:
        return any(peer.author.claims(self._store, [asset]) for peer in self._peers)

    def _map(self, matches: list[tuple[Entity, int]]) -> None:
        """A system maps an asset once, so one that the feed knows by another key passes to the new key."""
        store, system = self._store, self._feed.system
        assets = store.get(Resource, [asset for _, asset in matches])
        former = {one.resource: one for one in store.find(Mapping, "resource system", [(pk, system) for pk in assets])}
        of_others = union(peer.author.lists for peer in self._syncs.others) if former else BitMap64()
        links, moves = [], []
        for entity, asset in matches:
            if asset not in former:
                links.append(mapping_command(system, entity.id, asset={"id": assets[asset].uuid}))
                self.left.update([entity.asset] if entity.asset else [])
            elif self._feed.mode == "mirror" and not entity.asset and former[asset].pk not in of_others:
                moves.append((former[asset].entity, entity.id))
        apply_ahead(self._job, links)
        rekey(self._job, system, moves)

    def _tell_of_shared(self, new_domains: BitMap64) -> None:
        """Once for each. A database is known by its name, and only the user can tell if that was a wrong guess."""
        for domain in self._store.find(Resource, "pk", list(new_domains)):
            if not (peers := [peer for peer in self._peers if domain.pk in peer.held[DOMAIN]]):
                continue
            count, names = self._shared[domain.pk], listing(quote(peer.name) for peer in peers)
            is_read = self._database or any(peer.settings.database for peer in peers)
            message = (
                f"this feed now shares the domain {quote(domain.name)} with feed {names}, and {count:,} of its tables"
                f" and columns{'' if count else ' (they meet by names such as schema.table.column)'}; if the feeds mean"
                " different servers, undo this job, and give this one another community and `sync: {match: []}`"
            )
            self._job.warn("matched", message, "warning" if is_read and not count else "notice")

    def _warn(self, spellings: Spellings) -> None:
        for ours, theirs in spellings.ambiguous[:_MOST_WARNINGS]:
            message = (
                f"{listing(map(quote, ours))} here and {listing(map(quote, theirs))} in the catalog differ only in"
                " letter case, and it is not clear which is which, so they stay separate assets; to join two, spell"
                " the name in the source exactly as the database does"
            )
            self._job.warn("ambiguous", message)
        if (more := len(spellings.ambiguous) - _MOST_WARNINGS) > 0:
            self._job.warn("ambiguous", f"the same holds for {plural(more, 'more name')}")


def _meet(feed: Definition, peer: State) -> bool:
    """Whether one of the two looks for the other, and neither has ruled the other out."""
    wishes = ((feed.match, peer.name), (peer.settings.match, feed.name))
    return any(match for match, _ in wishes) and all(isinstance(match, bool) or name in match for match, name in wishes)
