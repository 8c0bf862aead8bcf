"""What to alert on: how long ago each feed last succeeded."""

from collections.abc import Iterator
from datetime import UTC, datetime

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from importer.service.service import Service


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
        for feed in self._service.catalog.feeds.all():
            since = feed["lastSuccess"] and datetime.now(UTC) - datetime.fromisoformat(feed["lastSuccess"])
            age.add_metric([feed["name"]], float("inf") if since is None else since.total_seconds())
            failures.add_metric([feed["name"]], feed["failures"])
            paused.add_metric([feed["name"]], feed["paused"])
        yield from (age, failures, paused)
