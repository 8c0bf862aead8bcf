from importer.commands.binder import Binder, Raw, entity_text
from importer.commands.command import MappingCommand, MappingTarget
from importer.commands.fact_collector import FactCollector
from importer.commands.reference import Ref
from importer.kinds import ASSET, COMMUNITY, DOMAIN, TARGET_FIELD
from importer.report.problem import Fault
from importer.report.wording import listing, quote


def bind(raw: Raw, binder: Binder, collector: FactCollector) -> MappingCommand:
    identifier = raw["identifier"]
    id, entity, date = identifier.get("id"), _entity(identifier), raw.get("lastSyncDate")
    found_by = _target(identifier, "/identifier", binder)
    if sum(form is not None for form in (id, entity, found_by)) > 1:
        binder.warn_of_several_forms("/identifier")
    urls = {raw[field] for field in ("externalEntityUrl", "extEntityUrl") if raw.get(field) is not None}
    if len(urls) > 1:
        message = '"externalEntityUrl" and "extEntityUrl" are one field, and differ'
        binder.fail(Fault("conflict", message), "/extEntityUrl")
    return MappingCommand(
        binder.number,
        id=id and id.lower(),
        system=identifier.get("externalSystemId"),
        entity=entity,
        found_by=found_by,
        new_system=raw.get("externalSystemId"),
        new_entity=_entity(raw),
        target=_target(raw, "", binder),
        url=next(iter(urls), None),
        description=raw.get("description"),
        last_sync_date=None if date in (None, "") else int(date),
    )


def _entity(raw: Raw) -> str | None:
    entity = raw.get("externalEntityId")
    return None if entity is None else entity_text(entity)


def _target(raw: Raw, path: str, binder: Binder) -> MappingTarget | None:
    fields = [field for field in raw if (field == "dgcId" or field in TARGET_FIELD) and raw[field]]
    if not fields:
        return None
    if len(fields) > 1:
        message = f"a mapping has one target, and this names {listing(map(quote, fields))}"
        binder.fail(Fault("conflict", message), f"{path}/{fields[1]}")
    value, path = raw[fields[0]], f"{path}/{fields[0]}"
    if fields[0] == "dgcId":
        return MappingTarget(None, Ref(id=value.lower()), path)
    kind = TARGET_FIELD.index(fields[0])
    binders = {COMMUNITY: binder.community, DOMAIN: binder.domain, ASSET: binder.asset}
    ref = binders[kind](value, path) if kind in binders else binder.complex_relation(value, path)
    assert ref is not None
    return MappingTarget(kind, ref, path)
