"""Some records beside the commands that they give. Nothing is written, and the catalog's contents are not asked."""

from typing import Any

from importer.feeds.expressions.expression import Data, Steps
from importer.feeds.expressions.keys import identifier
from importer.feeds.plugin.source import Record
from importer.feeds.run.configuration import Plan, command_checker
from importer.feeds.run.problems import Problems
from importer.feeds.run.reading import Reading, census_of, sample, settle_keys
from importer.report.problem import Fault


def preview(plan: Plan, limit: int) -> Data:
    plan.check()
    reader = plan.open()
    keys = settle_keys(plan, reader)
    problems = Problems(reader, plan.feed.document.name)
    records = sample(reader, limit)
    shown = _Shown(plan, problems)
    reading = Reading(plan, keys, shown)
    reading.census = census_of(records)
    for record in records:  # one by one, so that a later event does not hide an earlier one
        shown.commands.append([])
        reading.map(iter([record]))
    return {
        "feed": plan.feed.name,
        "commands": plan.feed.commands,
        "records": [
            {"place": reader.place(record.row, record.page), "record": record.data, "commands": commands}
            for record, commands in zip(records, shown.commands, strict=True)
        ],
        "problems": [
            problem.to_dict()
            for problem in (*problems.all(), *reading.findings(is_full=reading.is_full and len(records) < limit))
        ],
    }


class _Shown:
    """The mapper's `Sink` in a preview."""

    def __init__(self, plan: Plan, problems: Problems) -> None:
        self._system, self._errors_in = plan.feed.system, command_checker(plan.model)
        self._types = {target.name: target.body.fields.get("resourceType", "Asset") for target in plan.feed.targets}
        self.fail = problems.fail
        self.commands: list[list[Any]] = []

    def state(self, record: Record, entity: str, parent: str | None, command: Data) -> None:
        self.commands[-1].append({"resourceType": None, "identifier": None} | command)
        for problem in self._errors_in(command):
            self.fail(
                record,
                "",
                entity,
                Fault(problem.code, problem.message, problem.path or "", problem.cause, problem.hint),
            )

    def delete(self, record: Record, entity: str) -> None:
        kind = self._types[entity.partition(":")[0]]
        self.commands[-1].append(
            {"resourceType": kind, "identifier": identifier(self._system, entity), "syncAction": "REMOVE"}
        )

    def leave_unsaid(self, entity: str, parts: list[Steps]) -> None:
        """The command shows that by itself."""

    def only_if_present(self, entity: str, asset: Data | None = None) -> None:
        """This and the next three take the catalog's contents, which a dry run has."""

    def move(self, old: str, new: str) -> None: ...

    def truncate(self, target: str) -> None: ...

    def fail_if_present(self, record: Record, entity: str, fault: Fault) -> None: ...
