"""From an address to the text of a feed file."""

import os
import re
from pathlib import Path
from typing import Any

import yaml

from importer.errors import InputError, UsageError
from importer.feeds.manage.inference import TargetInference
from importer.feeds.plugin import Address, Draft, Record
from importer.feeds.plugin.discovery import open_source, working_types
from importer.feeds.plugin.source import crash_message
from importer.feeds.run.source_pass import sample
from importer.model.model import Model
from importer.remote.secrets import Secrets, secrets_in_url
from importer.report.problem import Fault, Problem
from importer.report.wording import listing, printable, quote

_COMMUNITY = "Data"


def init(address: Address, model: Model, depth: int, name: str | None, *, spells_targets: bool) -> str:
    """Raises `Fault` or `InputError`."""
    if name is not None and name != _slug(name):
        raise UsageError("a feed's name has up to 36 letters, digits, hyphens and underscores")
    draft, notes = _recognize(address)
    name = name or _slug(draft.name or address.path.stem)
    domain = {"name": name, "community": {"name": _COMMUNITY}}
    source, settings = open_source(draft.settings, Path()), draft.settings
    with source.reporting():
        targets = source.default_targets(domain)
    records = sample(source, 1 if targets else draft.sample_size)  # also to fail on a source that cannot be read
    if not targets:
        inference = TargetInference(model, domain, depth, has_repeats=source.is_stream)
        targets = [inference.root([one.data for one in records if not one.is_deleted and not _is_truncate(one)])]
        notes += inference.notes
    if secrets_in_url(str(settings.get("url", ""))):
        settings, advice = source.without_url_secret(name.upper().replace("-", "_"))
        notes.append(f"A feed holds no secret: {advice}.")
    feed = {
        "feed": name,
        "system": name,
        "source": settings,
        "sync": {"mode": "upsert" if source.is_stream else draft.mode},
        "commands": [
            {"resourceType": "Community", "identifier": {"name": _COMMUNITY}},
            {"resourceType": "Domain", "identifier": domain, "type": {"name": source.domain_type}},
        ],
    }
    is_short = not spells_targets and source.standard_targets(domain)
    feed |= {"domain": domain} if is_short else {"targets": targets}
    text = yaml.dump(feed, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=10_000)
    return text + "".join(f"# {printable(line)}\n" for note in notes for line in note.splitlines())


def _recognize(address: Address) -> tuple[Draft, list[str]]:
    """The draft of the first type that knows the address, and notes on the types that could not be asked."""
    types, failures = working_types()
    secrets = Secrets()
    for secret in (*secrets_in_url(address.given), os.environ.get(address.token or "", "")):
        secrets.keep(secret)
    for name in sorted(types, key=lambda name: types[name].is_general):
        try:
            if draft := types[name].recognize(address):
                draft.settings = {"type": name, **draft.settings}
                return draft, [f"Passed over: {failure}" for failure in failures]
        except (Fault, InputError):
            raise
        except Exception as error:
            failures.append(secrets.hide(crash_message(name, error)))
    what = "this URL" if address.scheme else quote(address.path.name)
    fault = address.fault or Fault("syntax", f"cannot tell what {what} holds by its suffix or its first lines")
    known = f"; the source types are {listing(types, most=30)}" if fault.code == "syntax" else ""
    raise InputError(Problem(fault.code, fault.message + known), *(Problem("plugin", one) for one in failures))


def _is_truncate(record: Record) -> bool:
    return bool(record.change and record.change.is_truncate)


def _slug(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "-", text)[:36].strip("-") or "feed"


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
