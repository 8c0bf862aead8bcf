"""Input far past a limit is refused by name, with little memory and little work."""

import json
import resource

import pytest

from importer import Catalog
from tests.stress.size import both_databases_in_full, full_only, sized
from tests.support import BASE, asset, write

CAPS = {resource.RLIMIT_AS: 10**9, resource.RLIMIT_CPU: 10}  # bytes and seconds, for each process
MONSTERS = {
    "nested arrays": (lambda: "[" * 100_000 + "]" * 100_000, "deeper than the limit of 64"),
    "long string": (lambda: '"' + "x" * 200_000_000 + '"', "64 MB"),
    "long number": (lambda: "9" * 5000, "digits"),
} | sized(
    {},
    {
        "nested objects": (lambda: '{"a":' * 100_000 + "1" + "}" * 100_000, "deeper than the limit of 64"),
        "long wide string": (lambda: '"\N{GRINNING FACE}' + "x" * 200_000_000 + '"', "64 MB"),
        "long string of escapes": (lambda: '"' + "\\u0041" * 33_000_000 + '"', "64 MB"),
        "long fraction": (lambda: "9" * 5000 + ".5", "digits"),
    },
)


@pytest.fixture(params=MONSTERS)
def monster(request, tmp_path):
    """Writes a document with the monster in place of "?", and gives the file and the words that refuse it."""
    text, words = MONSTERS[request.param]
    path = tmp_path / "monster.json"

    def write(document):
        path.write_text(json.dumps(document).replace('"?"', text()), encoding="utf-8")
        return path, words

    yield write
    path.unlink()


def assert_refused(program, words):
    assert program.finish() == 1, program.stderr
    [problem] = json.loads(program.stdout)["problems"]
    assert problem["code"] == "limit"
    assert words in problem["message"]
    assert len(problem["message"]) < 300
    return problem


@both_databases_in_full
def test_in_a_command_file(databases, monster, launch):
    file, words = monster([*BASE, asset("a", attributes={"Row Count": [{"value": "?"}]})])
    with databases.new() as url:
        problem = assert_refused(launch(url, "run", file, "--json", limits=CAPS), words)
        assert (problem["command"], problem["line"]) == (3, 1)
        assert list(Catalog(url).export()) == []


@full_only
def test_in_a_model_file(sqlite, monster, launch):
    file, words = monster({"statuses": [{"name": "?"}]})
    with sqlite.new() as url:
        assert_refused(launch(url, "model", "load", file, "--json", limits=CAPS), words)


@full_only
def test_too_little_memory_gives_one_line(sqlite, launch, tmp_path):
    file = write(tmp_path / "large.json", [*BASE, asset("a", attributes={"Note": [{"value": "x" * 50_000_000}]})])
    with sqlite.new() as url:
        launch(url, "run", file, limits={resource.RLIMIT_AS: 250 * 10**6}).assert_one_error("not enough memory")
        assert list(Catalog(url).export()) == []
