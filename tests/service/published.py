"""What Collibra publishes: in its generated client collibra-core-200 and, where they are at hand, its OpenAPI files."""

import json
import re
from collections import defaultdict
from functools import cache
from pathlib import Path

import collibra_core

from tests import support
from tests.service.helpers import ABSENT

_SAMPLES = {"bool": ["true", "false"], "boolean": ["true", "false"], "int": ["1"], "integer": ["1"]}


def _without_names(path):
    return re.sub(r"\{\w+\}", "{}", path.removeprefix("/rest/2.0"))


@cache
def _client_gets():
    """The source of the client's method for each path."""
    found = {}
    for file in Path(collibra_core.__file__).parent.glob("api/*.py"):
        for method in file.read_text().split("\n    def "):
            if call := re.search(r"call_api\(\s*'([^']+)', 'GET'", method):
                found[_without_names(call[1])] = method
    return found


def published_gets():
    """By path and parameter, values to try: all of an enumeration, and none where the values are not published."""
    found = defaultdict(lambda: defaultdict(list))
    for path, method in _client_gets().items():
        for name, argument in re.findall(r"query_params.append\(\('(\w+)', params\['(\w+)'\]", method):
            type = re.search(rf":param (\S+) {argument}:", method)[1]
            is_id = name.endswith(("Id", "Ids")) and "Public" not in name
            found[path][name] += _SAMPLES.get(type, [ABSENT] * is_id)
    for file in (support.EXAMPLES / "collibra" / "openapi").glob("dgc-*.json"):
        for path, operations in json.loads(file.read_bytes())["paths"].items():
            for parameter in operations.get("get", {}).get("parameters", ()):
                if parameter["in"] == "query":
                    schema = parameter["schema"].get("items", parameter["schema"])
                    values = found[_without_names(path)][parameter["name"]]
                    values += set(schema.get("enum") or _SAMPLES.get(schema["type"], ())) - set(values)
    return found


def declared_parameters(openapi):
    return {
        _without_names(path): {parameter["name"] for parameter in operations["get"].get("parameters", ())}
        for path, operations in openapi["paths"].items()
        if "get" in operations and path.startswith("/rest/2.0")
    }


def fields_left_out(path, answer):
    """The fields that the client's models for a GET have, at any depth, and the answer lacks."""
    return set(_left_out(re.search(r"response_type='([^']+)'", _client_gets()[path])[1], answer))


def _left_out(type, value):
    if type.startswith("list["):
        for item in value:
            yield from _left_out(type[5:-1], item)
    elif model := getattr(collibra_core.models, type, None):
        if hasattr(model, "discriminator_value_class_map"):
            model = getattr(collibra_core.models, value["resourceType"], model)
        for attribute, field in model.attribute_map.items():
            if field in value:
                yield from _left_out(model.swagger_types[attribute], value[field])
            else:
                yield field
