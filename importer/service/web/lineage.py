"""An asset's lineage: the graph, the list, and the files to download."""

import json
from dataclasses import replace
from typing import Annotated, Literal

from fastapi import Query, Response
from pydantic import BaseModel, BeforeValidator, Field

from importer.paging import alphabetical
from importer.report import lineage_text
from importer.report.lineage import Asset, Direction, Lineage
from importer.service.errors import required
from importer.service.rest.wire import Text
from importer.service.web import graph
from importer.service.web.downloads import download
from importer.service.web.pages import page_router, window
from importer.service.web.resources import header, to_history
from importer.service.web.visits import Reading
from importer.views.tables.answers import csv_text

router = page_router()

MOST_WALKED = 10_000
MOST_DRAWN = 1000
"""Both are of the assets on each side. A download has no limit."""

_OR_NONE = BeforeValidator(lambda value: value or None)  # a form sends its empty fields


class Choices(BaseModel):
    direction: Annotated[Direction | None, _OR_NONE] = None
    depth: Annotated[Annotated[int, Field(ge=1, le=10**9)] | None, _OR_NONE] = None
    q: Text = ""
    type: Text = ""
    through: Text = ""
    """An asset's id."""
    page: int = Field(1, ge=1, le=10**9)
    format: Literal["csv", "json", "mermaid"] | None = None

    @property
    def is_narrowed(self) -> bool:
        return bool(self.q.strip() or self.type or self.through)

    def wants(self, asset: Asset) -> bool:
        is_named = alphabetical(self.q.strip()) in alphabetical(asset.name)
        return is_named and self.type in ("", asset.type) and self.through in ("", asset.id)

    def narrow(self, lineage: Lineage) -> Lineage:
        if not self.is_narrowed:
            return lineage
        return replace(lineage, sides=[side.through(self.wants) for side in lineage.sides])


@router.get("/catalog/{id}/lineage")
def show_lineage(visit: Reading, id: Text, choices: Annotated[Choices, Query()]) -> Response:
    with visit.snapshot() as snapshot:
        if (asset := snapshot.resources.get(id)) is None:
            return to_history(snapshot, id, "asset")
        required(asset if asset.is_asset else None, "asset", id)
        limit = None if choices.format else MOST_WALKED
        whole = snapshot.lineage.of_asset(asset.id, choices.direction, choices.depth, limit)
        heading = header(snapshot, asset)
    chosen = choices.narrow(whole)
    if choices.format:
        return _download(chosen, choices.format)
    nearest = replace(chosen, sides=[side.nearest(MOST_DRAWN) for side in chosen.sides])
    lines = [(side.direction, node) for side in chosen.sides for node in side.nodes[1:]]
    return visit.render(
        "lineage.html",
        choices=choices,
        whole=whole,
        graph=None if chosen.is_empty else graph.drawn(nearest),
        drawn=sum(side.size for side in nearest.sides),
        is_cut=any(side.size == MOST_WALKED and not side.is_complete for side in whole.sides),
        most_walked=MOST_WALKED,
        lines=window(choices.page).of(lines),
        **heading,
    )


def _download(lineage: Lineage, format: str) -> Response:
    if format == "csv":
        return download("lineage", "csv", csv_text(lineage_text.COLUMNS, lineage_text.rows(lineage)))
    if format == "json":
        return download("lineage", "json", iter([json.dumps(lineage.to_dict(), ensure_ascii=False)]))
    return download("lineage", "mmd", iter(["".join(f"{line}\n" for line in lineage_text.mermaid(lineage))]))
