"""Many writers at once, and readers beside a writer."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from benchmarks import generate
from importer import Catalog
from tests.stress.contents import assert_sound
from tests.stress.scenarios import LARGE, USUAL
from tests.stress.size import full_only, sized
from tests.support import ok

WRITERS = 8
SHARED, OWN = sized(200, 1000), 10  # assets


def commands_of(writer, wave):
    """Assets that every writer states, each in an order of its own, and a few that only this one does."""
    shared = generate.assets(SHARED + 2, schema=f"shared{wave}")
    shared = sorted(shared, key=lambda asset: asset.name[::-1][writer:])
    own = generate.assets(OWN + 2, schema=f"own{wave}-{writer}")
    return list(generate.commands([*shared, *own], external=writer % 2 == 1))


def assert_each_was_added_once(url, waves, summaries):
    assert sorted(summary["Asset"]["added"] for summary in summaries) == [OWN] * (WRITERS - 1) + [SHARED + OWN]
    catalog = Catalog(url)
    names = Counter(command["identifier"]["name"] for command in catalog.export() if command["resourceType"] == "Asset")
    assert Counter(names.values()) == {1: waves * (SHARED + WRITERS * OWN)}
    assert [job["result"] for job in catalog.jobs()] == ["success"] * waves * WRITERS
    assert_sound(url)


def test_eight_programs_write_at_once(databases, launch):
    """The first wave finds no catalog."""
    for _ in range(sized(1, 3)):
        with databases.new() as url:
            for wave in range(sized(1, 2)):
                verbs = [
                    ["run"] if writer < WRITERS / 2 else ["sync", f"s{wave}-{writer}"] for writer in range(WRITERS)
                ]
                programs = [launch(url, *verb, "-", "--json") for verb in verbs]
                # The padding overfills the pipe, so each has started before the end of input lets them all go.
                for writer, program in enumerate(programs):
                    program.process.stdin.write(json.dumps(commands_of(writer, wave)).encode() + b" " * 2**17)
                for program in programs:
                    program.process.stdin.close()
                summaries = [json.loads(program.assert_succeeds().stdout)["summary"] for program in programs]
                assert_each_was_added_once(url, wave + 1, summaries)


def test_eight_threads_share_a_catalog(databases):
    barrier = Barrier(WRITERS)

    def write(catalog, writer, wave):
        commands = commands_of(writer, wave)
        barrier.wait()
        return ok(catalog.run(commands)).summary

    for _ in range(sized(1, 3)):
        with databases.new() as url, ThreadPoolExecutor(WRITERS) as pool:
            catalog = Catalog(url)
            for wave in range(2):
                futures = [pool.submit(write, catalog, writer, wave) for writer in range(WRITERS)]
                assert_each_was_added_once(url, wave + 1, [future.result() for future in futures])


def test_readers_do_not_wait_for_a_job_or_see_it(scenarios, databases):
    """The job stands still at each report of progress until the reader has its answers."""
    scenario = scenarios(databases, "sync", sized(USUAL, LARGE))
    with scenario.catalog() as url:
        reader, seen = Catalog(url), []

        def look():
            return reader.jobs(), reader.syncs(), [reader.show(external=("DWH", name)) for name in changed]

        changed = [asset.name for asset in generate.assets(60) if asset.type != "Column"]
        before, whole = look(), list(reader.export())
        slow_export = reader.export()
        first = next(slow_export)
        ok(Catalog(url, on_progress=lambda _: seen.append(look())).sync(*scenario.arguments[1:]))
        assert len(seen) > 1
        assert all(view == before for view in seen)
        assert all(new != old for new, old in zip(look(), before, strict=True))
        assert [first, *slow_export] == whole


@full_only
def test_readers_never_see_half_a_job(scenarios, databases, launch):
    scenario = scenarios(databases, "sync")
    for _ in range(10):
        with scenario.catalog() as url:
            reader = Catalog(url)
            before, seen = list(reader.export()), []
            program = launch(url, *scenario.arguments)
            while program.process.poll() is None:
                seen.append(list(reader.export()))
            program.assert_succeeds()
            after = list(reader.export())
            assert after != before
            assert all(view in (before, after) for view in seen)
