"""The step between dropping a table and its preview, in which people say what its columns are."""

from typing import Any

from fastapi import Response

from importer.errors import InputError, UsageError
from importer.filters import ResourceFilter
from importer.kinds import COMMUNITY, DOMAIN
from importer.model import entry as sections
from importer.paging import Window, alphabetical
from importer.readers.tables import vocabulary as v
from importer.readers.tables.inference.proposal import Proposal, is_self_explanatory
from importer.readers.tables.layout.rows import Rows
from importer.readers.tables.names import KnownNames
from importer.readers.tables.table import Table
from importer.service.jobs.task import File
from importer.service.web import column_form, import_form
from importer.service.web.column_form import Domain
from importer.service.web.import_form import Fields
from importer.service.web.visits import MOST_COLUMNS, Visit

MOST_BYTES = 16 * 2**20  # this step reads the file within the web server
_COLUMN_OPTIONS = ("column_map", "new_attributes", "ignore_columns", "constants")


class ColumnStep:
    """For the first table among a form's files. Raises `UsageError` or `InputError` if it cannot be taken."""

    def __init__(self, visit: Visit, files: list[File]) -> None:
        self._visit, service = visit, visit.service
        file = next((file for file in files if file.format != "json"), None)
        if file is None or "template" in file.options:
            raise UsageError("columns are chosen for a CSV file or a workbook that has no template")
        if (upload := service.uploads.get(file.upload)) is None or upload.size > MOST_BYTES:
            raise UsageError(f"columns are chosen for a file of up to {MOST_BYTES >> 20} MB; try its first rows")
        self._origin = service.uploads.origin(file.upload, file.name)
        with service.catalog.snapshot() as snapshot:
            self._model = snapshot.model
            communities, domains = (
                snapshot.resources.find(ResourceFilter(kind), Window()).items for kind in (COMMUNITY, DOMAIN)
            )
        self._communities = [one.name for one in communities]
        self._domains = [Domain(one.id, one.name, one.parent.name if one.parent else "") for one in domains]
        self._domains.sort(key=lambda domain: (domain.community, domain.name))
        self._rows = self._read(file.options)
        if len(self._rows.header.names) > MOST_COLUMNS:
            raise UsageError(f"columns are chosen for a table of up to {MOST_COLUMNS} columns")
        is_described = any(option in file.options for option in _COLUMN_OPTIONS)
        self._remembered = {} if is_described else service.column_choices.find(self._rows.header.names)
        if self._remembered:
            self._rows = self._read(file.options | self._remembered)

    def _read(self, options: dict[str, Any]) -> Rows:
        return Table(self._origin, **options).rows(self._model)

    @property
    def is_needed(self) -> bool:
        return bool(self._remembered) or not is_self_explanatory(self._rows)

    def _propose(self) -> tuple[Proposal, dict[str, str]]:
        """The proposal, and the constants that the user gave, by field."""
        vocabulary, constants = self._rows.vocabulary, {}
        for name, value in (self._rows.options.constants or {}).items():
            meaning = vocabulary.meaning(name) or vocabulary.usual(name)
            constants[meaning.field if meaning and meaning.field and not meaning.relation else name] = value
        return Proposal(self._rows, KnownNames(domains={domain.name for domain in self._domains})), constants

    def show(self, fields: Fields, error: str = "") -> Response:
        """After an `error`, `fields` has the choices that were made."""
        proposal, constants = self._propose()
        may_add_types = self._visit.caller.key.allows("model:write")
        chosen = column_form.fields_of_proposal(proposal, constants, self._domains, may_add_types=may_add_types)
        chosen |= {name: fields.get(name, "") for name in chosen} if error else {}
        is_dictionary = v.COLUMN in chosen.values()
        names = {
            section: sorted((entry.name for entry in self._model.section(section)), key=alphabetical)
            for section in (sections.ASSET_TYPES, sections.DOMAIN_TYPES)
        }
        asset_type = chosen["asset_type"] or (v.COLUMN if is_dictionary else "Business Term")
        menu = column_form.menu(self._rows.vocabulary, asset_type)
        return self._visit.render(
            "columns.html",
            400 if error else 200,
            carried={name: text for name, text in fields.items() if name not in {*chosen, "csrf", "step"}},
            fields=chosen,
            error=error,
            file=self._origin.name,
            header=self._rows.header,
            choices=proposal.choices,
            menu=menu,
            on_menu={field for items in menu.values() for field, _ in items},
            domains=self._domains,
            communities=self._communities,
            asset_types=names[sections.ASSET_TYPES],
            domain_types=names[sections.DOMAIN_TYPES],
            is_remembered=bool(self._remembered),
            may_add_types=may_add_types,
        )

    def accept(self, fields: Fields) -> Fields:
        """The Import form's fields for these choices, which are also kept for the next file."""
        proposal, constants = self._propose()
        options = column_form.options_of(fields, proposal.choices, constants, self._domains, self._rows)
        if options["new_attributes"]:
            self._visit.require("model:write")
        # The next file may fill a column that is empty here, and be about the columns of another table.
        empty = {choice.key for choice in proposal.choices if not choice.cells}
        lasting = {
            "ignore_columns": [key for key in options["ignore_columns"] if key not in empty],
            "constants": {field: value for field, value in options["constants"].items() if field != v.TABLE},
        }
        self._visit.service.column_choices.keep(self._rows.header.names, options | lasting)
        return fields | import_form.fields_of_columns(options)


def step_if_needed(visit: Visit, files: list[File]) -> ColumnStep | None:
    try:
        step = ColumnStep(visit, files)
        return step if step.is_needed else None
    except (UsageError, InputError):  # the preview tells what is wrong with a file
        return None
