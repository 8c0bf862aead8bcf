import json
from copy import deepcopy
from random import Random

import jsonschema
import pytest

from importer.commands.checker import Checker
from importer.model.builtin import builtins
from importer.model.model import Model
from importer.schemas.schema import Schema
from tests.properties.files import rich_file
from tests.support import (
    BASE,
    FIXTURES,
    HOME,
    PART_OF,
    ROOT,
    asset,
    community,
)

JUNK = [
    None,
    "",
    "x",
    "x" * 3000,
    0,
    1.0,
    1.5,
    True,
    [],
    [None],
    [[]],
    [{}],
    {},
    {"x": 1},
    {"name": None},
    "1\n",
    PART_OF,
]


def mutated(random, command):
    command = deepcopy(command)
    node = command
    while True:
        key = random.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if not (node[key] and isinstance(node[key], dict | list) and random.random() < 0.7):
            break
        node = node[key]
    if random.random() < 0.2:
        del node[key]
    else:
        node[key] = deepcopy(random.choice(JUNK))
    return command


def test_both_validators_agree_and_every_refusal_is_explained():
    random, schema, problems = Random(0), Schema("commands", "command"), []
    thorough, checker = jsonschema.Draft202012Validator(schema.document), Checker(Model(builtins().entries), problems)
    samples = [command for _ in range(30) for command in rich_file(random)] + json.loads(
        (FIXTURES / "warehouse.json").read_bytes()
    )
    verdicts = []
    for number in range(1500):
        command = mutated(random, random.choice(samples))
        verdicts.append(schema.accepts(command))
        assert verdicts[-1] == thorough.is_valid(command), command
        problems.clear()
        checker.check(command, number)
        assert verdicts[-1] or {"schema", "limit"} & {problem.code for problem in problems}, command
    assert 100 < sum(verdicts) < 1300


@pytest.mark.parametrize("path", sorted((ROOT / "jsonschema").glob("*.json")), ids=lambda path: path.name)
def test_the_published_schemas_are_valid(path):
    assert (
        list(
            jsonschema.Draft202012Validator(jsonschema.Draft202012Validator.META_SCHEMA).iter_errors(
                json.loads(path.read_bytes())
            )
        )
        == []
    )


@pytest.mark.parametrize(
    ("command", "path", "words"),
    [
        (asset("a", atributes={}), "/atributes", 'did you mean "attributes"'),
        (asset("a", description="x"), "/description", 'under "Description"'),
        (asset("a") | {"type": "Table"}, "/type", 'write {"name": "Table"}'),
        (asset("a") | {"resourceType": "asset"}, "/resourceType", 'did you mean "Asset"'),
        (asset("a") | {"resourceType": "ComplexRelation"}, "/resourceType", 'did you mean "Complex Relation"'),
        ({"resourcetype": "Asset"}, "", 'needs "resourceType"'),
        ({"resourceType": "Asset"}, "", 'needs an "identifier"'),
        ({"resourceType": "Asset", "identifier": {"name": "a"}}, "/identifier", '"name" with "domain"'),
        (
            {"resourceType": "Asset", "identifier": {"Name": "a", "domain": HOME}},
            "/identifier/Name",
            'did you mean "name"',
        ),
        ({"resourceType": "Asset", "identifier": {"id": "17"}}, "/identifier/id", "expected a UUID"),
        (asset("a", attributes={"Note": "text"}), "/attributes/Note", 'such as [{"value": "text"}]'),
        (asset("a", syncAction="DELETE"), "/syncAction", '"ADD", "UPDATE" or "REMOVE"'),
        (community(""), "/identifier/name", "must not be empty"),
        (community("x" * 256), "/identifier/name", "256 characters, and the limit is 255"),
        ([community("C")], "", "nested array"),
        (7, "", "expected an object"),
    ],
)
def test_a_mistake_is_named_once_with_its_fix(lite, command, path, words):
    [problem] = lite.validate([*BASE, command]).errors
    assert (problem.command, problem.path) == (3, path)
    assert words in problem.message
