"""Some records beside the commands that they give. Nothing is written, and the catalog's contents are not asked."""

from typing import Any

from importer.feeds.expressions.expression import Data
from importer.feeds.expressions.keys import identifier
from importer.feeds.mapping.mapper import CommandSink
from importer.feeds.plugin import Record
from importer.feeds.run.configuration import Configuration, command_checker
from importer.feeds.run.problems import ReadProblems
from importer.feeds.run.source_pass import SourcePass, columns_in, resolve_keys, sample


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
    findings = source_pass.findings(is_full=source_pass.is_full and len(records) < limit)
    return {
        "feed": config.feed.name,
        "commands": config.feed.commands,
        "records": [
            {"place": source.place(record.row, record.page), "record": record.data, "commands": commands}
            for record, commands in zip(records, shown.commands, strict=True)
        ],
        "problems": [problem.to_dict() for problem in (*problems.all(), *findings)],
    }


class _PreviewSink(CommandSink):
    """Keeps each record's commands. What depends on the catalog's contents is left to a dry run."""

    def __init__(self, config: Configuration, problems: ReadProblems) -> None:
        self._feed, self._faults_in = config.feed, command_checker(config.model)
        self.fail = problems.fail
        self.commands: list[list[Any]] = []

    def state(self, record: Record, entity: str, parent: str | None, command: Data) -> None:
        self.commands[-1].append({"resourceType": None, "identifier": None} | command)  # these two come first
        for fault in self._faults_in(command):
            self.fail(record, "", entity, fault)

    def delete(self, record: Record, entity: str) -> None:
        target = next(one for one in self._feed.targets if one.name == entity.partition(":")[0])
        kind, reference = target.template.fields.get("resourceType", "Asset"), identifier(self._feed.system, entity)
        self.commands[-1].append({"resourceType": kind, "identifier": reference, "syncAction": "REMOVE"})
