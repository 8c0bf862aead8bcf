"""Short ways to write events, and to read the lineage that a catalog has."""

import json
import uuid

from tests.support import ok

SHOP = "postgres://db:5432"
USES, TARGETS = "uses", "targets"


def dataset(name, columns=None, lineage=None, namespace=SHOP, **facets):
    """`columns` is names with spaces between them, and `lineage` has "table.column" or a list of those by column."""
    if columns is not None:
        facets["schema"] = {"fields": [{"name": column, "type": "text"} for column in columns.split()]}
    if lineage is not None:
        fields = {column: {"inputFields": list(map(field, sources.split()))} for column, sources in lineage.items()}
        facets["columnLineage"] = {"fields": fields}
    return {"namespace": namespace, "name": f"shop.s.{name}" if name.isalnum() else name, "facets": facets}


def field(name, **more):
    table, column = name.split(".")
    return {"namespace": SHOP, "name": f"shop.s.{table}", "field": column, **more}


def event(type, job, hour, inputs=(), outputs=(), run=None, time=None, namespace="airflow"):
    """By default, the events of one job and hour are of one run."""
    return {
        "eventTime": time or f"2026-03-{1 + hour // 24:02}T{hour % 24:02}:{'00' if type == 'START' else '30'}:00Z",
        "eventType": type,
        "run": {"runId": str(uuid.uuid5(uuid.NAMESPACE_URL, f"{namespace} {job} {run or hour}"))},
        "job": {"namespace": namespace, "name": job},
        "inputs": [dataset(one) if isinstance(one, str) else one for one in inputs],
        "outputs": [dataset(one) if isinstance(one, str) else one for one in outputs],
        "producer": "https://example.com/producer",
        "schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent",
    }


def run(job, hour, inputs=(), outputs=(), end="COMPLETE", **more):
    """As many producers send it: the inputs come only with START, and the outputs only at the end."""
    return [event("START", job, hour, inputs, **more), event(end, job, hour, (), outputs, **more)]


def as_lines(events):
    return "".join(json.dumps(one) + "\n" for one in events)


class EventFeed:
    """The feed that `feed init` prints, over a file that each run replaces."""

    def __init__(self, catalog, folder):
        self.catalog, self.file, self.path = catalog, folder / "events.jsonl", folder / "feed.yaml"
        self.file.write_text(as_lines(run("any", 1)))
        self.path.write_text(catalog.feeds.init(str(self.file)))

    def attempt(self, *events, **options):
        self.file.write_text(as_lines(events))
        return self.catalog.feeds.run(self.path, **options)

    def __call__(self, *events, **options):
        return ok(self.attempt(*events, **options))


def assets(catalog, type):
    return sorted(one["identifier"]["name"] for one in catalog.export() if one.get("type", {}).get("name") == type)


def lineage(catalog):
    """As "upstream > downstream", without the schema "s"."""
    edges = set()
    for command in catalog.export():
        for key, others in command.get("relations", {}).items():
            role, is_source = key.split(":")[1], key.endswith(":TARGET")
            for other in others if role in (USES, TARGETS) else ():
                ends = [command["identifier"]["name"].removeprefix("s."), other["name"].removeprefix("s.")]
                edges.add(" > ".join(ends if is_source == (role == TARGETS) else ends[::-1]))
    return edges
