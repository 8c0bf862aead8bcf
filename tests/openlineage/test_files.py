"""Files of events, as the real client writes them and as people keep them."""

import json

import pytest
from openlineage.client import OpenLineageClient

from tests.feeds.support import messages
from tests.openlineage.client import LINEAGE, emit_a_run
from tests.openlineage.events import as_lines, dataset, event, lineage, run
from tests.support import ok


def run_as_printed(catalog, path):
    feed = path.parent / "printed.yaml"
    feed.write_text(catalog.feeds.init(str(path)))
    return ok(catalog.feeds.run(feed))


@pytest.mark.parametrize("options", [{"append": True}, {}, {"debug_mode": True}])
def test_what_the_file_transport_writes(lite, tmp_path, options):
    (folder := tmp_path / "events").mkdir()
    emit_a_run(OpenLineageClient(config={"transport": {"type": "file", "log_file_path": f"{folder}/ol", **options}}))
    assert run_as_printed(lite, folder / "ol" if "append" in options else folder).problems == []
    assert lineage(lite) == LINEAGE


def test_an_array_and_rotated_files(lite, tmp_path):
    start, end = run("j", 1, ["a"], ["b"])
    (folder := tmp_path / "logs").mkdir()
    (folder / "events.jsonl.1").write_text(as_lines([start]), encoding="utf-8-sig", newline="\r\n")
    (folder / "events.json").write_text(json.dumps([end], indent=2))
    (folder / "empty.jsonl").touch()
    (folder / "notes.txt").write_text("no events")
    assert "notes.txt" in messages(run_as_printed(lite, folder))
    assert lineage(lite) == {"a > j", "j > b"}
    assert "type: openlineage" in lite.feeds.init(str(folder / "events.json"))


def test_other_events_are_not_taken_for_ours(lite, tmp_path):
    (file := tmp_path / "clicks.jsonl").write_text(as_lines([{"id": 1, "eventTime": "now", "eventType": "click"}]))
    assert "type: jsonl" in lite.feeds.init(str(file))


def test_a_wrong_event_fails_the_run_by_line_and_field(lite, feed):
    good = event("COMPLETE", "j", 1, ["a"])
    for changed, reason in [
        ({"eventTime": "yesterday"}, '$.eventTime: "yesterday" is no date and time'),
        ({"eventType": "DONE"}, "$.eventType: this must be START,"),
        ({"run": {}}, "$.run.runId: this field is required"),
        ({"run": None}, "$.run: an event with an eventType needs"),
        ({"job": None}, "$.job: this field is required"),
        ({"job": {"namespace": "n", "name": " "}}, "$.job.name: this is blank"),
        ({"inputs": [dataset("a", "x\0")]}, "$.inputs[0].facets.schema.fields[0].name: this is blank, or holds a NUL"),
        ({"outputs": {}}, "$.outputs: expected `array | null`, got `object`"),
    ]:
        [error] = feed.attempt(good, good | changed).errors
        assert (error.file, error.line) == (str(feed.file), 2)
        assert error.message.startswith(reason)
    feed.file.write_text(as_lines([good, good])[:-20])
    assert [(error.code, error.line) for error in lite.feeds.run(feed.path).errors] == [("syntax", 2)]
    feed.file.unlink()
    assert [error.code for error in lite.feeds.run(feed.path).errors] == ["unreachable"]
    assert lineage(lite) == set()


def test_a_mirror_is_refused(feed):
    feed.path.write_text(feed.path.read_text().replace("upsert", "mirror"))
    assert "use upsert" in messages(feed.attempt())
