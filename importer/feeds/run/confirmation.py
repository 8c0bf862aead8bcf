"""Pages can shift during a read and skip a record. Where that would lose it, the source is read again."""

from collections.abc import Callable

from importer.feeds.definition.definition import Definition
from importer.feeds.plugin import SkipRisk
from importer.feeds.plugin.records import MOST_READS, is_confirmed
from importer.feeds.run.source_pass import SourcePass
from importer.feeds.run.staging import Staging
from importer.ownership.state import State
from importer.report.problem import Problem
from importer.store.database import Database
from importer.store.rows import Mapping, Sync


class Confirmation:
    def __init__(self, feed: Definition, source_pass: SourcePass, staging: Staging, database: Database) -> None:
        self._feed, self._source_pass, self._staging, self._database = feed, source_pass, staging, database

    def settle(self, read: Callable[[], SkipRisk]) -> bool:
        """Reads until no record can have been skipped. False if the pages shifted in every read."""
        skip_risk = read()
        for _ in range(MOST_READS - 1):
            if self._staging.has_errors or not self._is_needed(skip_risk):
                return True
            earlier, has_shifted = self._source_pass.digests, skip_risk is SkipRisk.SHIFTED
            with self._staging.superseding():
                skip_risk = read()
            if skip_risk is SkipRisk.PAGED or (not has_shifted and is_confirmed(earlier, self._source_pass.digests)):
                return True
        return not self._is_needed(skip_risk)

    def warning(self) -> Problem:
        """For a run whose pages shifted in every read."""
        held_back = "the cursor stays where it was" if self._feed.cursor else "no record is withdrawn"
        message = (
            f"the source changed during each of {MOST_READS} reads, so its pages may have skipped a record. What was"
            f" read is applied, and {held_back}; ask for a fixed order or, if the pages cannot shift, give the paging"
            ' "stable": true'
        )
        return self._feed.document.place(Problem("paging", message, "warning"), "/source/paging")

    def _is_needed(self, skip_risk: SkipRisk) -> bool:
        if self._feed.cursor:  # the mark would pass a skipped record for good
            return skip_risk >= SkipRisk.MAY_SHIFT
        if self._feed.mode == "mirror" and skip_risk and self._lacks_any():
            return True
        return skip_risk is SkipRisk.SHIFTED

    def _lacks_any(self) -> bool:
        """Whether the read lacks an entity that the feed has in the catalog, which a mirror would withdraw."""
        with self._database.read() as store:
            for state in map(State.of, store.find(Sync, "name", [self._feed.name])):
                if state.enriched:  # they have no entity to look for
                    return True
                held = state.resources - state.absent
                mappings = store.scan(Mapping, system=self._feed.system)
                return any(
                    self._staging.lacking(one.entity for one in mappings if one.resource and one.resource in held)
                )
        return False
