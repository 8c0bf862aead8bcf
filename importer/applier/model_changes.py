"""Loading a model file into a catalog, whose stored values must go on fitting it."""

from collections import Counter
from typing import Any

from pyroaring import BitMap64

from importer.applier.soundness import misfit_legs, misfit_relations
from importer.errors import InputError
from importer.kinds import COMMUNITY, COMPLEX_RELATION, DOMAIN
from importer.model import entry as sections
from importer.model import facts, values
from importer.model.builtin import builtins, entry_rows
from importer.model.entry import Entry, is_provisional
from importer.model.loading import Document, merge
from importer.model.model import Model
from importer.report.problem import Fault, Problem
from importer.report.wording import quote
from importer.store import queries
from importer.store.rows import Claim, Relation, Resource
from importer.store.store import Store


def load(store: Store, model: Model, document: Document) -> dict[str, dict[str, int]]:
    """Returns how many entries of each section were added and updated."""
    before = dict(model.entries)
    entries = merge(model, document, store.pks)
    store.replace(entry_rows(entries))
    refit(store, before, model)
    counts = Counter((entry.section, entry.pk in before) for entry in entries)
    return {section: {"added": counts[section, False], "updated": counts[section, True]} for section, _ in counts}


def refit(store: Store, before: dict[int, Entry], model: Model) -> None:
    """Bring what is stored in line with a changed model, or raise."""
    may_misfit = False
    for pk, new in model.entries.items():
        old = before.get(pk)
        if old is None:
            may_misfit |= new.section == sections.LEG_TYPES and new.parent in before
            continue
        may_misfit |= _shape(old) != _shape(new)
        if (old.kind, old.is_integer, old.allowed_values) != (new.kind, new.is_integer, new.allowed_values):
            _convert_values(store, new)
    if may_misfit:
        _refuse_misfits(store, model)


def _shape(entry: Entry) -> tuple[int | None, ...]:
    return entry.parent, entry.source, entry.target, entry.min, entry.max


def _refuse_misfits(store: Store, model: Model) -> None:
    relations = BitMap64(relation.pk for relation in store.scan(Relation))
    holders = BitMap64(holder.pk for holder in store.scan(Resource, kind=COMPLEX_RELATION))
    for misfits in (misfit_relations(store, model, relations), misfit_legs(store, model, holders)):
        for _, message in misfits:
            raise InputError(Problem("conflict", f"under this model, {message}"))


def _convert_values(store: Store, attribute_type: Entry) -> None:
    """Values are stored in their kind's one spelling, and a sync's claims must go on matching them."""
    key, convert = f"{facts.ATTRIBUTE}{attribute_type.pk}", values.converter(attribute_type)

    def converted(text: str, owner: Resource | None = None) -> str:
        stored = facts.decode(text)
        for index, value in enumerate(stored.get(key, ())):
            try:
                stored[key][index] = convert(value)
            except Fault as fault:
                if owner:
                    message = f"{quote(owner.name or owner.uuid)} has a value that this model refuses: {fault.message}"
                    raise InputError(Problem("conflict", message)) from None
        return facts.encode(stored)

    for resources in store.each(Resource, queries.with_fact(store, key)):
        for resource in resources:
            resource.facts = converted(resource.facts, resource)
        store.replace(resources)
    claims = BitMap64(claim.pk for claim in store.scan(Claim) if f'"{key}":' in claim.stated + (claim.owned or ""))
    for chunk in store.each(Claim, claims):
        store.replace(
            [Claim(claim.pk, converted(claim.stated), claim.owned and converted(claim.owned)) for claim in chunk]
        )


def container_commands(store: Store, document: Document) -> list[dict[str, Any]]:
    """Give built-in containers the ids that a model file knows, and return commands for its other containers."""
    seeds = {(seed.kind, seed.name): seed for seed in builtins()[1]}
    stored = store.get(Resource, [seed.pk for seed in seeds.values()])
    commands = []
    for kind, section in ((COMMUNITY, "communities"), (DOMAIN, "domains")):
        for item in document.get(section, ()):
            id = item.get("id", "").lower()
            seed = seeds.get((kind, item["name"]))
            if seed and (id in ("", seed.uuid) or is_provisional(seed.uuid)):
                resource = stored[seed.pk]
                if id and is_provisional(resource.uuid) and not store.find(Resource, "uuid", [id]):
                    resource.uuid = id
                    store.replace([resource])
                continue
            identifier: dict[str, Any] = {"id": id} if id else {"name": item["name"]}
            named: dict[str, Any] = {
                field: {"name": item[field]} for field in ("parent", "community", "type") if field in item
            }
            commands.append(
                {
                    "resourceType": "Domain" if kind else "Community",
                    "identifier": identifier,
                    "name": item["name"],
                    **named,
                }
            )
            if kind == DOMAIN and not id and "community" in named:
                identifier["community"] = named["community"]
    return commands
