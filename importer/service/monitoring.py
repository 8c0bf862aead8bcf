"""Health, and metrics for Prometheus."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from importer.clock import now
from importer.service.auth import AnyCaller, TheService
from importer.service.service import Service

router = APIRouter(tags=["Monitoring"])

_OUTCOMES = ("waiting", "running", "canceling", "canceled", "error", "success", "partial", "failed", "refused")


@router.get("/health")
def health(service: TheService) -> dict[str, object]:
    """200 if this server can use both databases, else 503. Without a worker it still accepts jobs. Needs no key."""
    with service.catalog.snapshot():
        return {"status": "ok", "worker": service.worker_lock.is_held()}


@router.get("/metrics")
def metrics(request: Request, caller: AnyCaller) -> Response:
    return Response(generate_latest(request.app.state.metrics), media_type=CONTENT_TYPE_LATEST)


class StoredMetrics(Collector):
    """Read from the database when asked, so every server gives the same figures."""

    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        queue = self._service.jobs
        jobs = GaugeMetricFamily("importer_jobs", "Jobs of the last 30 days, by state or result.", labels=["state"])
        for outcome, count in (dict.fromkeys(_OUTCOMES, 0) | queue.outcomes()).items():
            jobs.add_metric([outcome], count)
        yield jobs
        age = max((now() - job.submitted for job in queue.unfinished()), default=0) / 1000
        yield GaugeMetricFamily("importer_oldest_job_seconds", "The age of the oldest unfinished job.", age)
        is_up = self._service.worker_lock.is_held()
        yield GaugeMetricFamily("importer_worker_up", "Whether a worker is running the queue.", is_up)
        yield GaugeMetricFamily("importer_upload_bytes", "Stored uploads.", self._service.uploads.total_size())
        events = GaugeMetricFamily("importer_lineage_events", "OpenLineage events not yet applied.", labels=["state"])
        for state, count in self._service.lineage_inbox.counts().items():
            events.add_metric([state], count)
        yield events
        yield from self._of_feeds()

    def _of_feeds(self) -> Iterator[Metric]:
        """What to alert on: how long ago each feed last succeeded."""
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


def registry_for(service: Service) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(StoredMetrics(service))
    ProcessCollector(registry=registry)
    return registry


class RequestMetrics:
    """Middleware. It labels by handler and not by path, so that callers cannot make up labels."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._seconds = Histogram(
            "importer_request_seconds", "Time to the start of the answer.", ["handler", "status"], registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.perf_counter()

        async def observing(message: Message) -> None:
            if message["type"] == "http.response.start":
                handler = getattr(scope.get("route"), "name", "none")
                self._seconds.labels(handler, message["status"]).observe(time.perf_counter() - began)
            await send(message)

        await self._app(scope, receive, observing)
