"""Talking to a server, and holding its answers to Collibra's OpenAPI files."""

import json
import re
import time
import uuid
from functools import cache

import jsonschema

from tests import support

TABLE = "00000000-0000-0000-0000-000000031007"
COLUMN = "00000000-0000-0000-0000-000000031008"
DESCRIPTION = "00000000-0000-0000-0000-000000003114"
ACCEPTED = "00000000-0000-0000-0000-000000005009"
ABSENT = "12345678-1234-4234-8234-123456789012"


class Api:
    """A client with a community of its own. Where Collibra's OpenAPI files are at hand, it checks every answer."""

    def __init__(self, server):
        self.server = server
        self.name = f"c{uuid.uuid4().hex[:12]}"
        self.http = server.client(event_hooks={"response": [conform]})
        self.base = [support.community(self.name), support.domain("D", self.name)]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.http.close()

    def asset(self, name, type="Table", **fields):
        return support.asset(name, type, **fields) | {"identifier": self.ref(name)}

    def ref(self, name):
        return support.ref(name, "D", self.name)

    def commands(self, *names):
        return [*self.base, *map(self.asset, names)]

    def get(self, path, **parameters):
        return succeeded(self.http.get(path, params=parameters))

    def submit(self, path, commands=None, **fields):
        """The id of the job."""
        content = commands if isinstance(commands, bytes) else json.dumps(commands)
        files = None if commands is None else {"file": ("a.json", content)}
        return succeeded(self.http.post(f"/import/{path}", files=files, data=fields))["id"]

    def run(self, commands, path="json-job", **fields):
        return self.wait(self.submit(path, commands, **fields))

    def wait(self, job):
        return until(lambda: (found := self.get(f"/jobs/{job}")).get("endDate") and found)

    def assets(self):
        """By name."""
        found = self.get("/communities", name=self.name)["results"]
        return {a["name"]: a for a in self.get("/assets", communityId=found[0]["id"])["results"]} if found else {}

    def counters(self, job):
        summary = self.get(f"/import/results/{job['id']}/summary")
        return {
            row["resourceType"]: {name: n for name, n in row["counters"].items() if n}
            for row in summary["resourceTypes"]
        }


def succeeded(response):
    assert response.is_success, response.text
    return response.json()


def refused(response, status):
    """The message of Collibra's error body."""
    assert response.status_code == status, response.text
    assert response.json()["statusCode"] == status
    assert response.json()["errorCode"]
    return response.json()["userMessage"]


def outcome(job):
    return job["state"], job["result"]


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


@cache
def collibra_operations():
    """(method, path pattern, operation, components), fixed paths before those with ids."""
    found = []
    for name in ("dgc-importer-rest.json", "dgc-rest.json"):
        document = json.loads((support.EXAMPLES / "collibra" / "openapi" / name).read_bytes())
        if attribute := document["components"]["schemas"].get("Attribute"):
            attribute["properties"]["value"] = {}  # Java's Object, which is any value, is declared a JSON object
        for path, operations in sorted(document["paths"].items(), key=lambda item: item[0].count("{")):
            pattern = re.compile("/rest/2.0" + re.sub(r"\{\w+\}", "[^/]+", path))
            found += [(method.upper(), pattern, one, document["components"]) for method, one in operations.items()]
    return found


def conform(response):
    """Returns whether there was a schema to check against."""
    if not (support.EXAMPLES.is_dir() and response.is_success):
        return False
    path = response.request.url.raw_path.decode().partition("?")[0]
    for method, pattern, operation, components in collibra_operations():
        if method == response.request.method and pattern.fullmatch(path):
            # A removal job is declared as the body of a 204, which cannot have one.
            status = "204" if path.endswith("/removalJobs") and "/mappings" not in path else str(response.status_code)
            declared = operation["responses"].get(status) or operation["responses"]["default"]
            schema = declared.get("content", {}).get("application/json", {}).get("schema")
            if schema and response.read():
                if path.endswith("/bulk") and "$ref" in schema:  # two bulks are declared to give one item
                    schema = {"type": "array", "items": schema}
                formats = jsonschema.FormatChecker(["uuid"])
                jsonschema.Draft4Validator(schema | {"components": components}, format_checker=formats).validate(
                    response.json()
                )
                return True
            break
    return False
