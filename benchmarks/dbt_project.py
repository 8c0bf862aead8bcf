"""The artifacts of a large dbt project. Each node is one that real dbt wrote for fixtures/dbt, with other contents."""

import json
import random
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.processes import ROOT

Data = dict[str, Any]

COLUMNS = 15
TESTS = ("unique", "not_null")
_FIELDS = [f"field_{number}" for number in range(1, COLUMNS)]
_OWN, _JOINED = _FIELDS[:9], _FIELDS[9:]
_FIXTURE = ROOT / "fixtures" / "dbt" / "target"


class Table(NamedTuple):
    schema: str
    name: str
    parents: tuple["Table", ...] = ()

    @property
    def id(self) -> str:
        return f"model.bakery.{self.name}" if self.parents else f"source.bakery.till.{self.name}"

    @property
    def relation(self) -> str:
        return f'"bakery"."{self.schema}"."{self.name}"'


def tables(models: int) -> list[Table]:
    """A tenth as many sources as models. A quarter of the models read a source, and the others join two models."""
    chance = random.Random(1)
    sources = [Table("raw", f"export_{number}") for number in range(max(models // 10, 1))]
    built = [Table("staging", f"stg_{number}", (chance.choice(sources),)) for number in range(models // 4)]
    for number in range(len(built), models):
        built.append(Table(f"mart_{number % 20}", f"mart_{number}", tuple(chance.sample(built, 2))))
    return sources + built


def relations(project: list[Table]) -> int:
    """How many an import has to make: each table's to its schema and parents, each column's, and each test's."""
    parents = sum(len(table.parents) for table in project)
    models = sum(bool(table.parents) for table in project)
    return len(project) * (1 + COLUMNS) + parents + models * (COLUMNS + 2 * len(TESTS))


def write(folder: Path, project: list[Table]) -> None:
    manifest, catalog = (json.loads((_FIXTURE / name).read_bytes()) for name in ("manifest.json", "catalog.json"))
    sources, models = ([table for table in project if bool(table.parents) == is_model] for is_model in (False, True))
    source, entry = manifest["sources"]["source.bakery.till.customers"], catalog["nodes"]["model.bakery.customers"]
    macro = {"resource_type": "macro", "macro_sql": "{% macro example() %} select 1 {% endmacro %}\n" * 30}
    sections = {
        "nodes": (node for table in models for node in _model_and_tests(table, manifest["nodes"])),
        "sources": ((table.id, source | _documented(table) | {"identifier": table.name}) for table in sources),
        "macros": ((f"macro.bakery.example_{number}", macro) for number in range(1500)),
        "exposures": (),
        "parent_map": ((table.id, [parent.id for parent in table.parents]) for table in project),
    }
    _dump(folder / "manifest.json", manifest["metadata"], sections)
    sections = {
        section: [(table.id, _cataloged(table, entry)) for table in some]
        for section, some in (("nodes", models), ("sources", sources))
    }
    _dump(folder / "catalog.json", catalog["metadata"], sections)


def _dump(path: Path, metadata: Data, sections: dict[str, Iterable[tuple[str, Any]]]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write(f'{{"metadata": {json.dumps(metadata)}')
        for section, members in sections.items():
            file.write(f', "{section}": {{')
            file.writelines(f'{", " * bool(n)}"{id}": {json.dumps(one)}' for n, (id, one) in enumerate(members))
            file.write("}")
        file.write("}")


def _documented(table: Table) -> Data:
    blank = {"meta": {}, "data_type": None, "constraints": [], "quote": None, "config": {"meta": {}, "tags": []}}
    columns = {
        name: {"name": name, "description": f"What {table.name} holds in {name}, as of the last load.", **blank}
        for name in ("id", *_FIELDS)
    }
    place = {"unique_id": table.id, "schema": table.schema, "name": table.name, "relation_name": table.relation}
    return place | {"description": f"One row for each thing in {table.name}. " * 4, "columns": columns}


def _model_and_tests(table: Table, nodes: Data) -> Iterator[tuple[str, Data]]:
    sql, parents = _sql(table), {"macros": [], "nodes": [parent.id for parent in table.parents]}
    own = {"alias": table.name, "raw_code": sql, "compiled_code": sql, "extra_ctes": [], "depends_on": parents}
    yield table.id, nodes["model.bakery.customers"] | _documented(table) | own
    for kind in TESTS:
        test = next(node for id, node in nodes.items() if id.startswith(f"test.bakery.{kind}_customers"))
        name, reads = f"{kind}_{table.name}_id", {"macros": [], "nodes": [table.id]}
        own = {"name": name, "column_name": "id", "attached_node": table.id, "depends_on": reads}
        yield f"test.bakery.{name}", test | own | {"compiled_code": f"select id from {table.relation} where id is null"}


def _sql(table: Table) -> str:
    """In dbt's usual style: a CTE for each input, then the work, then `select * from final`. No two are alike."""
    first, *others = table.parents
    tag = f"'{table.name}'"
    if not others:
        fields = ",\n        ".join(f"cast({name} as varchar) as {name}" for name in _FIELDS)
        return (
            f"with source as (\n    select * from {first.relation}\n),\n\n"
            f"final as (\n    select\n        id,\n        {fields}\n    from source\n    where field_1 <> {tag}\n)\n\n"
            "select * from final"
        )
    maxima = ",\n        ".join(f"max({name}) as {name}" for name in _JOINED)
    fields = ",\n        ".join(
        [f"main.{name}" for name in _OWN] + [f"coalesce(totals.{name}, {tag}) as {name}" for name in _JOINED]
    )
    return (
        f"with main as (\n    select * from {first.relation}\n),\n\n"
        f"details as (\n    select * from {others[0].relation}\n),\n\n"
        f"totals as (\n    select\n        id,\n        {maxima}\n    from details\n    group by id\n),\n\n"
        f"final as (\n    select\n        main.id,\n        {fields}\n    from main\n"
        "    left join totals on totals.id = main.id\n)\n\nselect * from final"
    )


def _cataloged(table: Table, entry: Data) -> Data:
    columns = {
        name: {"type": "VARCHAR", "index": index, "name": name, "comment": None}
        for index, name in enumerate(("id", *_FIELDS), 1)
    }
    metadata = entry["metadata"] | {"schema": table.schema, "name": table.name}
    return entry | {"metadata": metadata, "columns": columns, "unique_id": table.id}
