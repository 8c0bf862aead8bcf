"""kill -9 and Ctrl-C at random moments."""

import os
import signal
import subprocess
import sys
import time
from collections import Counter
from itertools import chain, product

import pytest

from benchmarks import generate
from importer import Catalog
from tests.stress.contents import assert_sound, contents, differing
from tests.stress.scenarios import LARGE, USUAL, VERBS, assert_takes_a_job, two_nights
from tests.stress.size import both_databases_in_full, full_only, sized
from tests.support import BASE, asset, column, ok, write


def pause(program, scenario, chance):
    """Until some moment of the job: half of them are near its end, where it commits."""
    program.await_job()
    time.sleep(scenario.job_seconds * chance.uniform(chance.choice([0, 0.6]), 1))


def kill_repeatedly(scenario, launch, chance, times):
    outcomes = Counter()
    while outcomes["before"] + outcomes["after"] < times:
        with scenario.catalog() as url:
            program = launch(url, *scenario.arguments)
            if outcomes.total() % 10 == 9:
                time.sleep(scenario.startup_seconds * chance.uniform(0.5, 1))
            else:
                pause(program, scenario, chance)
            program.kill()
            code, outcome = program.finish(), scenario.outcome(url)
            assert code == -signal.SIGKILL or (code, outcome) == (0, "after")
            assert "Traceback" not in program.stderr
            outcomes[outcome if code else "not in time"] += 1
            scenario.job_seconds *= 1.02 if code else 0.9  # it may have been measured under another load
    print(dict(outcomes))


@pytest.mark.parametrize(
    ("databases", "verb"),
    sized(
        [("sqlite", "sync"), ("sqlite", "undo"), ("postgresql", "sync"), ("postgresql", "run")],
        list(product(["sqlite", "postgresql"], VERBS)),
    ),
    indirect=["databases"],
)
def test_a_killed_job_is_done_whole_or_not_at_all(scenarios, databases, verb, launch, chance):
    kill_repeatedly(scenarios(databases, verb), launch, chance, sized(1, 36))


@full_only
def test_a_killed_job_that_outgrew_its_cache(scenarios, databases, launch, chance):
    kill_repeatedly(scenarios(databases, "sync", LARGE), launch, chance, 3)


READER = """
import sys, importer
with importer.Catalog(sys.argv[1]).snapshot():
    print(flush=True)
    input()
"""


@full_only
def test_the_jobs_after_a_large_failed_one_outlive_a_killed_reader(launch, tmp_path):
    """While it reads, SQLite has them only in its log."""
    url = str(tmp_path / "catalog.db")
    ok(Catalog(url).run(BASE))
    commands = chain(generate.commands(generate.assets(LARGE), external=True), [column("c", "missing")])
    failing = generate.write_json(tmp_path / "failing.json", commands)
    with subprocess.Popen([sys.executable, "-c", READER, url], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
        reader.stdout.readline()
        assert launch(url, "run", failing).finish() == 1
        launch(url, "run", write(tmp_path / "later.json", [asset("later")])).assert_succeeds()
        reader.kill()
    assert [job["result"] for job in Catalog(url).jobs()] == ["success", "failed", "success"]
    assert_sound(url)


@pytest.mark.parametrize("verb", sized(["sync"], VERBS))
def test_ctrl_c_ends_a_job_cleanly(scenarios, databases, verb, launch, chance):
    scenario, outcomes = scenarios(databases, verb), Counter()
    for _ in range(sized(1, 12)):
        with scenario.catalog() as url:
            program = launch(url, *scenario.arguments)
            pause(program, scenario, chance)
            program.ctrl_c()
            code, outcome = program.finish(), scenario.outcome(url)
            assert "Traceback" not in program.stderr, program.stderr
            assert outcome == "after" or (code == 130 and "interrupted" in program.stderr), program.stderr
            outcomes[code, outcome] += 1
    print(dict(outcomes))


def test_killing_the_job_that_creates_a_catalog(scenarios, databases, launch, chance, tmp_path):
    scenario, (file, _) = scenarios(databases, "sync"), two_nights(tmp_path, USUAL)
    for _ in range(sized(1, 15)):
        with databases.new() as url:
            program = launch(url, "sync", "warehouse", file)
            time.sleep(scenario.startup_seconds * chance.uniform(0.7, 1.5))  # about when it makes the tables
            program.kill()
            program.finish()
            databases.settle(url)
            catalog = Catalog(url)
            assets = sum(command["resourceType"] == "Asset" for command in catalog.export())
            assert (assets, len(catalog.jobs()), len(catalog.syncs())) in [(0, 0, 0), (USUAL - 2, 1, 1)]
            assert_takes_a_job(url)


@both_databases_in_full
def test_a_job_whose_reader_is_killed_changes_nothing(scenarios, databases, launch):
    scenario = scenarios(databases, "sync")
    with scenario.catalog() as url:
        program = launch(url, *scenario.arguments)
        [reader] = program.await_(lambda: set(program.members()) - {program.process.pid}, "the reader starts")
        os.kill(reader, signal.SIGKILL)
        program.assert_one_error("changed nothing")
        assert scenario.outcome(url) == "before"


@both_databases_in_full
@pytest.mark.parametrize("interruption", sized(["kill"], ["kill", "ctrl_c"]))
def test_a_killed_batch_spoils_its_cycle(databases, interruption, launch):
    commands = list(generate.commands(generate.assets(100)))
    with databases.new() as url:
        catalog = Catalog(url)
        ok(catalog.sync("warehouse", commands))
        ok(catalog.sync("warehouse", commands[:-5], batch=True))  # too few missing for the guard to object
        before = contents(url)
        program = launch(url, "sync", "warehouse", "-", "--batch")  # its input never ends
        program.await_(lambda: differing(contents(url), before), "the batch is announced")
        getattr(program, interruption)()
        assert program.finish() != 0

        assert catalog.finalize("warehouse").result == "refused"
        assert contents(url)["resource"] == before["resource"]
        ok(catalog.sync("warehouse", commands[:-5], batch=True))
        assert ok(catalog.finalize("warehouse")).summary["Asset"]["removed"] == 5
        assert_sound(url)
