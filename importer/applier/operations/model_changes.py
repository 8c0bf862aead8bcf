"""Loading a model file into a catalog, whose stored values must go on fitting it."""

from collections import Counter
from typing import Any

from msgspec.structs import replace

from importer.applier.type_fit import misfit_legs, misfit_relations
from importer.errors import InputError
from importer.kinds import COMMUNITY, COMPLEX_RELATION, DOMAIN, KIND_NAMES
from importer.model import entry as sections
from importer.model import facts, values
from importer.model.builtin import builtins, entry_rows
from importer.model.entry import Entry, is_provisional
from importer.model.loading import Document, merge
from importer.model.model import Model
from importer.report.problem import Fault, Problem
from importer.report.wording import quote
from importer.spool import bitmap
from importer.store import queries
from importer.store.rows import Claim, Relation, Resource
from importer.store.store import Store


def load(store: Store, model: Model, document: Document) -> dict[str, dict[str, int]]:
    """Returns how many entries of each section were added and updated."""
    before = dict(model.entries)
    entries = merge(model, document, store.pks)
    store.replace(entry_rows(entries))
    adapt_stored(store, before, model)
    counts = Counter((entry.section, entry.pk in before) for entry in entries)
    return {section: {"added": counts[section, False], "updated": counts[section, True]} for section, _ in counts}


def adapt_stored(store: Store, before: dict[int, Entry], model: Model) -> None:
    """Bring what is stored in line with a changed model, or raise."""
    may_misfit = False
    for pk, new in model.entries.items():
        old = before.get(pk)
        if old is None:
            may_misfit |= new.section == sections.LEG_TYPES and new.parent in before
            continue
        may_misfit |= _constraints(old) != _constraints(new)
        if takes_other_values(old, new):
            convert_values(store, new)
    if may_misfit:
        _refuse_misfits(store, model)


def takes_other_values(old: Entry, new: Entry) -> bool:
    return (old.kind, old.is_integer, old.allowed_values) != (new.kind, new.is_integer, new.allowed_values)


def _constraints(entry: Entry) -> tuple[int | None, ...]:
    return entry.parent, entry.source, entry.target, entry.min, entry.max


def _refuse_misfits(store: Store, model: Model) -> None:
    relations = bitmap(relation.pk for relation in store.scan(Relation))
    holders = bitmap(holder.pk for holder in store.scan(Resource, kind=COMPLEX_RELATION))
    for misfits in (misfit_relations(store, model, relations), misfit_legs(store, model, holders)):
        for misfit in misfits:
            raise InputError(Problem("conflict", f"under this model, {misfit.message}"))


def convert_values(store: Store, attribute_type: Entry) -> None:
    """Respell the stored values for an attribute type's new kind, and the syncs' claims so that they still match."""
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
        new = ((resource, converted(resource.facts, resource)) for resource in resources)
        store.replace([replace(resource, facts=text) for resource, text in new if text != resource.facts])
    texts = ((claim.pk, text) for claim in store.scan(Claim) for text in (claim.stated, claim.owned, claim.earlier))
    for claims in store.each(Claim, bitmap(pk for pk, text in texts if text and key in facts.decode(text))):
        for claim in claims:
            claim.stated = converted(claim.stated)
            claim.owned = claim.owned and converted(claim.owned)
            claim.earlier = claim.earlier and converted(claim.earlier)
        store.replace(claims)


def container_commands(store: Store, document: Document) -> list[dict[str, Any]]:
    """Give built-in containers the ids that a model file knows, and return commands for all that it lists."""
    seeds = builtins().resources
    stored = store.get(Resource, [seed.pk for seed in seeds])
    provisional = {seed.name: stored[seed.pk] for seed in seeds if is_provisional(stored[seed.pk].uuid)}
    shipped = {stored[seed.pk].uuid: seed for seed in seeds} | {seed.uuid: seed for seed in seeds}
    commands = []
    for kind, section in ((COMMUNITY, "communities"), (DOMAIN, "domains")):
        for item in document.get(section, ()):
            id, name = item.get("id", "").lower(), item["name"]
            if id and kind == COMMUNITY and name in provisional and not store.find(Resource, "uuid", [id]):
                provisional[name].uuid = id
                store.replace([provisional[name]])
                shipped[id] = next(seed for seed in seeds if seed.name == name)
            body = {field: {"name": value} for field, value in item.items() if field in ("parent", "community", "type")}
            seed = shipped.get(id)
            # A built-in as it is shipped says nothing new, and must not undo a rename or a move.
            if seed and seed.name == name and (seed.parent or body.keys() <= {"type"}):
                continue
            identifier = {"id": id} if id else {"name": name, "community": body.get("community")}
            identifier = {field: value for field, value in identifier.items() if value}
            commands.append({"resourceType": KIND_NAMES[kind], "identifier": identifier, "name": name, **body})
    return commands
