"""What to alert on: how long ago each feed last succeeded."""

from collections.abc import Iterator

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from importer.feeds.manage import registry
from importer.feeds.run.configuration import last_success
from importer.service.service import Service
from importer.service.state.database import now
from importer.store import feeds


class FeedMetrics(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        age, failures, paused = (
            GaugeMetricFamily(f"importer_feed_{name}", meaning, labels=["feed"])
            for name, meaning in (
                ("last_success_age_seconds", "Since a feed's last successful run; +Inf if it has had none."),
                ("failures", "A feed's runs that failed or were refused since its last success."),
                ("paused", "Whether a feed's schedule is paused."),
            )
        )
        with self._service.catalog.database.read() as store:
            for feed in feeds.all_feeds(store):
                success = last_success(store, feed.name)
                age.add_metric([feed.name], (now() - success.finished) / 1000 if success else float("inf"))
                failed, _ = registry.failures(store, feed.name)
                failures.add_metric([feed.name], failed)
                paused.add_metric([feed.name], feed.is_added and feed.active_since is None)
        yield from (age, failures, paused)
