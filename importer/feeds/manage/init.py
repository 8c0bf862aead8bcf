"""From an address to the text of a feed file."""

import re
from pathlib import Path
from typing import Any

import yaml

from importer.errors import InputError, UsageError
from importer.feeds.expressions.expression import Data
from importer.feeds.manage import recognition
from importer.feeds.manage.inference import Inference
from importer.feeds.run.reading import sample
from importer.feeds.sources.databases import schema_targets
from importer.feeds.sources.databases.source import database_url
from importer.feeds.sources.kinds import reader_for
from importer.model.model import Model
from importer.remote.secrets import secrets_in_url
from importer.report.problem import Fault

_SAMPLE = {"rest": 500, "schema": 1}
_SAMPLE_OF_FILE = 20_000
_COMMUNITY = "Data"


def init(address: str, model: Model, depth: int, name: str | None, token: str | None, records_at: str | None) -> str:
    """`token` names the environment variable that holds a REST source's bearer token."""
    if name is not None and name != _slug(name):
        raise UsageError("a feed's name has up to 36 letters, digits, hyphens and underscores")
    try:
        source, stem = recognition.infer(address, token, records_at)
        records = [
            r.data
            for r in sample(reader_for(source, Path()), _SAMPLE.get(source["type"], _SAMPLE_OF_FILE))
            if not r.is_deleted and not (r.change and r.change.is_truncate)
        ]
        name = name or _slug(stem)
        domain = {"name": name, "community": {"name": _COMMUNITY}}
        if source["type"] == "schema":
            targets, notes = schema_targets.targets(domain), []
        else:
            inference = Inference(model, domain, depth, has_repeats=source["type"] == "cdc")
            targets, notes = [inference.root(records)], inference.notes
    except Fault as fault:
        raise InputError(fault.problem()) from None
    # An API may have pages that no answer told of, so it starts in the mode that withdraws no record.
    is_complete = source["type"] not in ("cdc", "rest") or "paging" in source
    domain_type = "Physical Data Dictionary" if source["type"] == "schema" else "Data Asset Domain"
    feed = {
        "feed": name,
        "system": name,
        "source": _without_secrets(source, name, notes),
        "sync": {"mode": "mirror" if is_complete else "upsert"},
        "commands": [
            {"resourceType": "Community", "identifier": {"name": _COMMUNITY}},
            {"resourceType": "Domain", "identifier": domain, "type": {"name": domain_type}},
        ],
        "targets": targets,
    }
    text = yaml.dump(feed, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=10_000)
    return text + "".join(f"# {note}\n" for note in notes)


def _slug(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "-", text)[:36].strip("-") or "feed"


def _without_secrets(source: Data, name: str, notes: list[str]) -> Data:
    if not secrets_in_url(source.get("url", "")):
        return source
    prefix = name.upper().replace("-", "_")
    if source["type"] == "schema":
        url = database_url(source["url"])
        bare = url._replace(password=None).render_as_string()
        if not secrets_in_url(bare):
            variable = "PGPASSWORD" if url.drivername.startswith("postgres") else f"{prefix}_PASSWORD"
            notes.append(f"A feed holds no secret: put the password in the environment variable {variable}.")
            return source | {"url": bare, "password": {"env": variable}}
    notes.append(f"A feed holds no secret: put the URL in the environment variable {prefix}_URL.")
    return source | {"url": {"env": f"{prefix}_URL"}}


class _Dumper(yaml.SafeDumper):
    """Writes as a person would: lists indented, identifiers and keys on one line, and no anchors."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def represent_mapping(self, tag: str, mapping: Any, flow_style: bool | None = None) -> yaml.MappingNode:
        return super().represent_mapping(tag, mapping, mapping.keys() <= {"name", "community", "env"})

    def represent_sequence(self, tag: str, sequence: Any, flow_style: bool | None = None) -> yaml.SequenceNode:
        return super().represent_sequence(tag, sequence, all(isinstance(item, str) for item in sequence))

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, '"' if "{" in value and '"' not in value else style)
