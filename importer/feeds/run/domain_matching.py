"""Finding the domain in which other feeds keep the same database. Only assets within one domain are matched."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import msgspec
from pyroaring import BitMap64

from importer.commands.checker import Checker
from importer.commands.command import ResourceCommand
from importer.commands.reference import Ref
from importer.errors import InputError
from importer.feeds.definition.definition import Definition
from importer.feeds.expressions.expression import Data
from importer.feeds.run.configuration import definition_of
from importer.feeds.run.existence import apply_mappings, mapping_command, rekey
from importer.jobs.job import Job
from importer.kinds import COMMUNITY, DOMAIN
from importer.ownership.aliases import find_aliases
from importer.ownership.state import State, states
from importer.report.problem import Fault, Problem
from importer.report.wording import listing, quote
from importer.resolvers.aliases import Aliases
from importer.resolvers.cache import Cache
from importer.resolvers.mappings import in_system
from importer.resolvers.resources import Resolver
from importer.store import feeds
from importer.store.rows import Resource


class _StatedDomain(NamedTuple):
    domain: Resource
    name: str
    community: int
    sync: State
    database: str | None
    """If the sync is a feed that reads one database into this domain."""


class DomainMatching:
    def __init__(
        self, job: Job, feed: Definition, database: str | None, own: State, peers: list[State], aliases: Aliases
    ) -> None:
        """It adds to `aliases` those that the feed's commands will need."""
        self._job, self._store, self._feed, self._database = job, job.store, feed, database
        self._own, self._peers, self._aliases = own, peers, aliases
        self._checker = Checker(job.model, [])
        self._by_identifier: dict[bytes, int] = {}
        self.found = BitMap64()
        """The feed's domains that exist."""
        self.has_moved = False
        """Whether the feed has left one domain for another."""

    def settle(self, commands: Iterable[Data]) -> list[Problem]:
        """Takes the feed's Domain commands, and returns the errors."""
        self._resolver = self._new_resolver()
        checked = [one for command in commands if (one := self._check(command))]
        stated = [(one, self._resolver.peek(DOMAIN, one.subject)) for one in checked]
        self.found.update(domain.pk for _, domain in stated if domain)
        self._names = {one.name or one.subject.name for one in checked}
        errors = []
        for command, current in stated:
            try:
                if (match := self._match(command, current)) and match.pk not in self.found:
                    self._take(command, current, match)
            except Fault as fault:
                errors.append(Problem(fault.code, fault.message, file=self._feed.document.name))
        self._resolver = self._new_resolver()
        return errors

    def find(self, identifier: Data) -> int:
        """The domain that an asset's command names, or 0 if it does not exist yet."""
        key = msgspec.json.encode(identifier)
        if key not in self._by_identifier:
            command = self._check({"resourceType": "Domain", "identifier": identifier})
            domain = command and self._resolver.peek(DOMAIN, command.subject)
            self._by_identifier[key] = domain.pk if domain else 0
        return self._by_identifier[key]

    def _check(self, command: Data) -> ResourceCommand | None:
        """The job itself reports a command that is wrong."""
        checked = self._checker.check(command, 1)
        return checked if isinstance(checked, ResourceCommand) and checked.action != "REMOVE" else None

    def _new_resolver(self) -> Resolver:
        """One that knows containers by the names that the feed has stated for them."""
        own, peers = self._own, [peer.author for peer in self._peers]
        aliases = find_aliases(self._store, own.author, peers, own.held[COMMUNITY] | own.held[DOMAIN], BitMap64())
        resolver = Resolver(Cache(self._store), aliases)
        for peer in self._peers:
            for alias, pk in find_aliases(self._store, peer.author, [], peer.held[COMMUNITY], BitMap64()).items():
                if isinstance(alias, tuple) and not resolver.peek(COMMUNITY, Ref(alias[0])):
                    self._aliases.add(alias, resolver.get(pk))
        for alias, pk in self._aliases.items():
            aliases.add(alias, resolver.get(pk))
        return resolver

    def _community(self, command: ResourceCommand) -> int:
        ref = command.container or command.subject.container
        community = ref and self._resolver.peek(COMMUNITY, ref)
        return community.pk if community else 0

    def _match(self, command: ResourceCommand, current: Resource | None) -> Resource | None:
        name, community = command.name or command.subject.name, self._community(command)
        if not name or command.subject.id or (current and (self._database or not command.subject.pair)):
            return None
        database = self._database or name
        others = list(self._unread_domains() if self._database else self._stated_domains)
        found = _named(database, [(one.database, one) for one in others if one.database], self._names - {name})
        within = [(one.name, one) for one in others if one.community == community]
        if not found and not current:
            found = _named(name, within, self._names - {name}) or _named(database, within, self._names - {name})
        if len(found) < 2:
            return next((one.domain for one in found), None)
        places = listing(sorted(f"{quote(one.domain.name)} (of feed {quote(one.sync.name)})" for one in found), "or")
        message = f"database {quote(database)} could be the one in the domain {places}"
        if self._database:
            raise Fault("ambiguous", f"{message}; give this feed's domain the name of the right one")
        message += f"; name the right feed in this one, as in `sync: {{match: [{found[0].sync.name}]}}`"
        if current is None:
            raise Fault("ambiguous", message)
        self._job.warn("ambiguous", f"{message}; until then, it stays in {quote(current.name)}")
        return None

    def _unread_domains(self) -> Iterator[_StatedDomain]:
        """Those that no feed reads a database into. Two such feeds may read two warehouses, so they never meet."""
        read = BitMap64()
        for sync in states(self._store).values():
            if sync.name != self._feed.name and self._database_of(sync):
                read |= sync.held[DOMAIN]
        return (one for one in self._stated_domains if one.domain.pk not in read)

    @cached_property
    def _stated_domains(self) -> list[_StatedDomain]:
        found = []
        for sync in [*self._peers, *([self._own] if self._feed.mode == "mirror" else [])]:
            claims = sync.author.claims(self._store, sync.held[DOMAIN])
            database = self._database_of(sync) if sync is not self._own else None
            for pk, domain in self._store.get(Resource, list(claims)).items():
                found.append(_StatedDomain(domain, claims[pk].name, claims[pk].parent, sync, database))
        return found

    def _database_of(self, sync: State) -> str | None:
        if len(sync.held[DOMAIN] - sync.absent) == 1 and (row := feeds.find_feed(self._store, sync.name)):
            with suppress(InputError, Fault):  # its source type, or the variable that holds its URL, may be missing
                feed = definition_of(row)
                return feed.source_type.database_name(feed.source)
        return None

    def _take(self, command: ResourceCommand, current: Resource | None, domain: Resource) -> None:
        if command.subject.pair:
            entity, system = command.subject.pair
            former = in_system(self._resolver, domain.pk, system)
            if former is None:
                apply_mappings(self._job, [mapping_command(system, entity, domain={"id": domain.uuid})])
            elif self._feed.mode == "mirror" and current is None:
                rekey(self._job, system, [(former.entity, entity)])
            else:
                return
        elif command.subject.name and (community := self._community(command)):
            self._aliases.add((command.subject.name, community), domain)
        else:
            return
        self.found.add(domain.pk)
        self.has_moved |= current is not None


def _named(name: str, domains: list[tuple[str, _StatedDomain]], rivals: set[str | None]) -> list[_StatedDomain]:
    """Those with exactly this name, or else with it in any case. `rivals` are the names of the feed's other domains."""
    found = [one for spelling, one in domains if spelling == name]
    found = found or [one for spelling, one in domains if spelling.lower() == name.lower() and spelling not in rivals]
    return list({one.domain.pk: one for one in found}.values())
