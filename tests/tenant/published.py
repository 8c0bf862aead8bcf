"""Holding a request to what Collibra publishes: its OpenAPI files, and what its newer generated client adds to them."""

import inspect
import json
import re
from functools import cache
from pathlib import Path

import collibra_core
import jsonschema

from tests.service.helpers import collibra_operations
from tests.support import EXAMPLES

# Published in Collibra's documentation alone.
_TOKEN = "/rest/oauth/v2/token"


@cache
def _newer_parameters():
    """The query parameters of each method and path."""
    found = {}
    for name, api in vars(collibra_core).items():
        if name.endswith("Api"):
            for method in Path(inspect.getfile(api)).read_text().split("    def ")[1:]:
                if call := re.search(r"call_api\(\s*'([^']+)', '(\w+)'", method):
                    parameters = re.findall(r"query_params.append\(\('(\w+)'", method)
                    found[call[2], "/rest/2.0" + call[1]] = set(parameters)
    return found


def check(request):
    """Raises AssertionError or ValidationError."""
    if request.path == _TOKEN:
        return
    newer = _newer_parameters().get((request.method, request.path))
    for method, pattern, operation, components in collibra_operations():
        if method == request.method and pattern.fullmatch(request.path):
            declared = {one["name"]: one for one in operation.get("parameters", ()) if one["in"] == "query"}
            assert not operation.get("deprecated"), "deprecated"
            assert request.query.keys() <= declared.keys() | (newer or set()), "an unknown parameter"
            for name, (value, *_) in request.query.items():
                assert value in declared.get(name, {}).get("schema", {}).get("enum", [value]), f"{name}={value}"
            assert int(request.query.get("limit", [0])[0]) <= 1000, "too long a page"
            assert not {"cursor", "offset"} <= request.query.keys(), "a cursor with an offset"
            _check_body(request, operation.get("requestBody", {}).get("content", {}), components)
            return
    assert newer is not None and request.query.keys() <= newer, "no such operation"


def _check_body(request, content, components):
    if request.form:
        assert request.form.keys() <= content["multipart/form-data"]["schema"]["properties"].keys(), "an unknown part"
        assert request.form["continueOnError"] == b"false"
        for command in json.loads(request.form["file"]):
            name = command["resourceType"].replace(" ", "") + "ImportCommand"
            _validator(json.dumps({"$ref": f"#/definitions/{name}"})).validate(command)
    elif request.body:
        schema, body = content["application/json"]["schema"], json.loads(request.body)
        formats = jsonschema.FormatChecker(["uuid"])
        jsonschema.Draft4Validator(schema | {"components": components}, format_checker=formats).validate(body)
        if name := schema.get("items", schema).get("$ref", "").rpartition("/")[2]:
            known = {*components["schemas"][name]["properties"], *getattr(collibra_core, name).attribute_map.values()}
            assert all(one.keys() <= known for one in (body if isinstance(body, list) else [body])), "an unknown field"
    else:
        assert not content, "no body"


@cache
def _validator(schema):
    definitions = json.loads((EXAMPLES / "collibra" / "openapi" / "schema.json").read_bytes())["definitions"]
    return jsonschema.Draft7Validator(json.loads(schema) | {"definitions": definitions})
