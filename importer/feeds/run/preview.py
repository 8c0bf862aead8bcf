"""Some records beside the commands that they give. Nothing is written, and the catalog's contents are not asked."""

from typing import Any

from importer.feeds.expressions.expression import Data, Steps
from importer.feeds.expressions.keys import identifier
from importer.feeds.plugin import Record
from importer.feeds.run.configuration import Configuration, command_checker
from importer.feeds.run.problems import ReadProblems
from importer.feeds.run.source_pass import SourcePass, columns_in, resolve_keys, sample
from importer.report.problem import Fault


def preview(config: Configuration, limit: int) -> Data:
    config.check()
    source = config.open()
    keys = resolve_keys(config, source)
    problems = ReadProblems(source, config.feed.document.name)
    records = sample(source, limit)
    shown = _PreviewSink(config, problems)
    source_pass = SourcePass(config, source, keys, shown)
    source_pass.seen = columns_in(records)
    for record in records:  # one by one, so that a later event does not hide an earlier one
        shown.commands.append([])
        source_pass.map(iter([record]))
    return {
        "feed": config.feed.name,
        "commands": config.feed.commands,
        "records": [
            {"place": source.place(record.row, record.page), "record": record.data, "commands": commands}
            for record, commands in zip(records, shown.commands, strict=True)
        ],
        "problems": [
            problem.to_dict()
            for problem in (
                *problems.all(),
                *source_pass.findings(is_full=source_pass.is_full and len(records) < limit),
            )
        ],
    }


class _PreviewSink:
    """The mapper's `CommandSink` in a preview."""

    def __init__(self, config: Configuration, problems: ReadProblems) -> None:
        self._system, self._errors_in = config.feed.system, command_checker(config.model)
        self._types = {
            target.name: target.template.fields.get("resourceType", "Asset") for target in config.feed.targets
        }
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

    def keep_stored(self, entity: str, parts: list[Steps]) -> None:
        """The command shows that by itself."""

    def only_if_present(self, entity: str, asset: Data | None = None) -> None:
        """This and the next three take the catalog's contents, which a dry run has."""

    def move(self, old: str, new: str) -> None: ...

    def truncate(self, target: str) -> None: ...

    def fail_if_present(self, record: Record, entity: str, fault: Fault) -> None: ...
