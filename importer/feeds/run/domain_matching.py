"""Finding the domain in which other feeds keep the same database. Only assets within one domain are matched."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

import msgspec
from pyroaring import BitMap64

from importer.commands.checker import Checker
from importer.commands.command import ResourceCommand
from importer.commands.reference import Ref
from importer.errors import InputError
from importer.feeds.definition.definition import Definition
from importer.feeds.expressions.expression import Data
from importer.feeds.plugin import DatabaseName, FeedSource
from importer.feeds.run.configuration import definition_of
from importer.feeds.run.existence import apply_ahead, mapping_command, rekey
from importer.jobs.job import Job
from importer.kinds import COMMUNITY, DOMAIN
from importer.ownership.aliases import find_aliases
from importer.ownership.state import State
from importer.report.problem import Fault, Problem
from importer.report.wording import listing, quote
from importer.resolvers.aliases import Aliases
from importer.resolvers.cache import Cache
from importer.resolvers.mappings import in_system
from importer.resolvers.resources import Resolver
from importer.store import feeds
from importer.store.rows import Resource

_LONGEST_STEM = 200  # so that the name, with a feed's, fits a domain's limit


class Syncs(NamedTuple):
    own: State
    peers: list[State]
    """Those with which the feed may share assets."""
    others: list[State]
    """All but its own."""


class _StatedDomain(NamedTuple):
    domain: Resource
    name: str
    community: int
    sync: str
    database: DatabaseName | None
    """If the sync has told which one the domain stands for."""
    is_read: bool
    """Whether the sync is a feed that reads that whole database."""


class DomainMatching:
    def __init__(self, job: Job, feed: Definition, source: FeedSource, syncs: Syncs, aliases: Aliases) -> None:
        """It adds to `aliases` those that the feed's commands will need."""
        self._job, self._store, self._feed, self._syncs, self._aliases = job, job.store, feed, syncs, aliases
        self._database, self._databases = source.database_name(source.settings), source.databases
        self._peers = {peer.name for peer in syncs.peers}
        self._checker = Checker(job.model, [])
        self._by_identifier: dict[bytes, int] = {}
        self.found = BitMap64()
        """The feed's domains that exist."""
        self.has_moved = False
        """Whether the feed has left one domain for another."""

    def settle(self, commands: Iterable[Data]) -> list[Problem]:
        """Takes the feed's Domain commands, and returns the errors."""
        self._resolver = self._new_resolver()
        checked = [(given, command) for given in commands if (command := self._check(given))]
        domains = [self._resolver.peek(DOMAIN, command.subject) for _, command in checked]
        self.found.update(domain.pk for domain in domains if domain)
        self._names = {command.name or command.subject.name for _, command in checked}
        errors = []
        for (given, command), current in zip(checked, domains, strict=True):
            try:
                if (match := self._match(command, current)) and not (current and match.pk in self.found):
                    self._take(command, current, match)
            except Fault as fault:
                errors += self._keep_apart(given, None if self._database else current, fault)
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
        own, peers = self._syncs.own, [peer.author for peer in self._syncs.others]
        aliases = find_aliases(self._store, own.author, peers, own.held[COMMUNITY] | own.held[DOMAIN], BitMap64())
        resolver = Resolver(Cache(self._store), aliases)
        for peer in self._syncs.peers:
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
        """Raises a `Fault` if it is not clear which warehouse is meant."""
        name, community = command.name or command.subject.name, self._community(command)
        if not name or command.subject.id:
            return None
        database = self._database or self._databases.get(name) or DatabaseName(name)
        if current and (self._database or not command.subject.pair):
            if self._database and current.pk not in self._syncs.own.held[DOMAIN]:
                self._mind_other_servers(database, name, community)
            return None
        possible = [one for one in self._stated_domains if self._may_be(database, one)]
        readers = [(one.database, one) for one in possible if one.database and one.is_read]
        on_host = [(read.name, one) for read, one in readers if read.shares_host(database)]
        within = [(one.name, one) for one in possible if one.community == community]
        found = self._named(database.name, on_host) or self._named(database.name, [(d.name, one) for d, one in readers])
        if not found and not current:
            anywhere = [(one.name, one) for one in possible] if self._database else []
            found = self._named(name, within) or self._named(database.name, anywhere)
        if not found and not current:
            self._mind_other_servers(database, name, community)
            if command.subject.pair:
                self._refuse_taken(name, community)
        if len(found) > 1:
            places = listing(sorted(f"{quote(one.domain.name)} (of feed {quote(one.sync)})" for one in found), "or")
            advice = f"name the right feed in this one, as in `sync: {{match: [{found[0].sync}]}}`"
            advice = "give this feed's domain the name of the right one" if self._database else advice
            raise Fault("ambiguous", f"database {quote(database.name)} could be in the domain {places}; {advice}")
        return found[0].domain if found else None

    def _may_be(self, database: DatabaseName, stated: _StatedDomain) -> bool:
        if stated.sync not in self._peers and (stated.sync, self._feed.mode) != (self._feed.name, "mirror"):
            return False
        known = self._known.get(stated.domain.pk)
        if not known or not (theirs := known.database):
            return True
        if database.is_on_another_server(theirs):
            return False
        # Two feeds that each read a database may read two warehouses, so they never meet.
        if known.is_read and (self._database or known.sync not in self._peers):
            return False
        on_its_host = [one for one in self._databases.values() if one.name == theirs.name and one.shares_host(theirs)]
        return not on_its_host or database in on_its_host

    def _mind_other_servers(self, database: DatabaseName, name: str, community: int) -> None:
        """For a new domain. Hosts that differ may yet be one server, so say how to join the two."""
        message = ""
        for one in self._known.values():
            theirs, is_taken = one.database, (one.domain.name, one.domain.parent) == (name, community)
            if not theirs or (self._database and one.is_read) or not database.is_on_another_server(theirs):
                continue
            if is_taken or theirs.name.lower() == database.name.lower():
                host = theirs.host if self._database else database.host
                advice = f"add `hosts: [{host}]` to the source of the feed that reads it, and run that"
                message = (
                    f"feed {quote(one.sync)} has {quote(theirs.name)} in the domain {quote(one.domain.name)}, but"
                    f" on another host; if that is the same server, {advice}"
                )
            if is_taken:
                otherwise = "; if not, give this feed's domain another name" if self._database else ""
                raise Fault("conflict", message + otherwise)
        if message:
            self._job.warn("ambiguous", f"{message}; until then, its tables are in {quote(name)}")

    def _refuse_taken(self, name: str, community: int) -> None:
        """A domain would join the one that has its name, though that is known to be another database's."""
        for one in self._known.values():
            if one.is_read and (one.domain.name, one.domain.parent) == (name, community):
                message = f"the domain {quote(name)} is that of feed {quote(one.sync)}, which reads another database"
                raise Fault("conflict", f"{message}; run a feed that reads this one first")

    def _named(self, name: str, domains: list[tuple[str, _StatedDomain]]) -> list[_StatedDomain]:
        """Those with exactly this name, or else with it in a case that none of the feed's other domains has."""
        found = [one for spelling, one in domains if spelling == name] or [
            one for spelling, one in domains if spelling.lower() == name.lower() and spelling not in self._names
        ]
        return list({one.domain.pk: one for one in found}.values())

    @cached_property
    def _stated_domains(self) -> list[_StatedDomain]:
        found = []
        for sync in [*self._syncs.others, self._syncs.own]:
            claims = sync.author.claims(self._store, sync.held[DOMAIN])
            read, told = (None, {}) if sync is self._syncs.own else (self._database_of(sync), sync.settings.databases)
            for pk, domain in self._store.get(Resource, list(claims)).items():
                name, community = claims[pk].name, claims[pk].parent
                found.append(_StatedDomain(domain, name, community, sync.name, read or told.get(name), bool(read)))
        return found

    @cached_property
    def _known(self) -> dict[int, _StatedDomain]:
        """By `pk`, the domains whose database another feed has told. One that reads it knows best."""
        return {one.domain.pk: one for one in sorted(self._stated_domains, key=attrgetter("is_read")) if one.database}

    def _database_of(self, sync: State) -> DatabaseName | None:
        """The one that it reads whole. A feed that has not run since an upgrade has only its stored text to tell."""
        if len(sync.held[DOMAIN] - sync.absent) != 1:
            return None
        if not sync.settings.database and (row := feeds.find_feed(self._store, sync.name)):
            with suppress(InputError, Fault):  # its source type, or the variable that holds its URL, may be missing
                feed = definition_of(row)
                return feed.source_type.database_name(feed.source)
        return sync.settings.database

    def _keep_apart(self, command: Data, current: Resource | None, fault: Fault) -> list[Problem]:
        """Returns the error, unless the run can go on with no wrong match.

        Events cannot wait for someone to choose, so an upsert gets a domain of its own. That needs `edits: keep`, under
        which the feed leaves the domain's name alone.
        """
        feed = self._feed
        if not current and not (feed.mode == "upsert" and feed.edits == "keep" and "name" in command):
            return [Problem(fault.code, fault.message, file=feed.document.name)]
        name = current.name if current else f"{command['name'][:_LONGEST_STEM]} ({feed.name})"
        if not current:
            self._create_communities()
            apply_ahead(self._job, [command | {"name": name}])
        self._job.warn(fault.code, f"{fault.message}; until then, its tables are in {quote(name)}")
        return []

    def _create_communities(self) -> None:
        commands = (one for one in self._feed.commands if one.get("resourceType") == "Community")
        checked = ((given, self._check(given)) for given in commands)
        apply_ahead(
            self._job, [given for given, one in checked if one and not self._resolver.peek(COMMUNITY, one.subject)]
        )
        self._resolver = self._new_resolver()

    def _take(self, command: ResourceCommand, current: Resource | None, domain: Resource) -> None:
        if command.subject.pair:
            entity, system = command.subject.pair
            former = in_system(self._resolver, domain.pk, system)
            if former is None and domain.pk not in self.found:
                apply_ahead(self._job, [mapping_command(system, entity, domain={"id": domain.uuid})])
            elif current:
                return
            elif former and domain.pk not in self.found and self._feed.mode == "mirror":
                rekey(self._job, system, [(former.entity, entity)])
            else:
                return self._yield_to_rival(command, domain)
        else:
            self._create_communities()  # an alias needs its community
            if not command.subject.name or not (community := self._community(command)):
                return
            self._aliases.add((command.subject.name, community), domain)
        self.found.add(domain.pk)
        self.has_moved |= current is not None

    def _yield_to_rival(self, command: ResourceCommand, domain: Resource) -> None:
        """Two of the feed's databases fit one domain, and the first has it."""
        message = f"another of this feed's databases has the domain {quote(domain.name)}, which fits this one too"
        if (domain.name, domain.parent) == (command.name, self._community(command)):
            raise Fault("ambiguous", f"{message}; if the two are one, give them one name in the source")
        self._job.warn("ambiguous", f"{message}, so {quote(command.name)} gets a domain of its own")
