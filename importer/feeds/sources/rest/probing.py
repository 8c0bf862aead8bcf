"""An API's records and paging, found by trying."""

import re
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from importer.errors import InputError
from importer.feeds.expressions.expression import Data, Expression
from importer.feeds.sources.documents.records import records_path
from importer.feeds.sources.rest.answers import Answer, RecordsPath
from importer.feeds.sources.rest.signs import HEADERS, Kind
from importer.feeds.sources.rest.source import Rest
from importer.report.problem import Fault
from importer.report.wording import quote

_TOKEN_PARAMETERS = ("cursor", "pageToken", "page_token", "page", "offset", "after", "token", "continuation")


def infer_api(source: Data) -> tuple[Data, str]:
    """The source with its `records` and `paging`, and a word to name the feed after."""
    reader = Rest(source, Path())
    try:
        response = reader.first_answer()
        source["records"] = source.get("records") or records_path(response.document(), "@")
        answer = RecordsPath(Expression(source["records"])).of(response)
    except Fault as fault:
        raise reader.error(fault.code, fault.message) from None
    stem = Path(next((step for step in reversed(reader.url.path.split("/")) if step), reader.url.host)).stem
    if not isinstance(answer.records, list):
        return source, stem
    for paging in _pagings(answer):
        if _has_second_page(source | {"paging": paging}):
            return source | {"paging": paging | _end(answer)}, stem
    for sign in answer.signs_of_more():
        message = f"the answer has a next page, by {quote(sign)}, and no usual parameter leads to it"
        raise Fault("paging", f'{message}; write the feed by hand, with the "paging" that the API documents')
    return source, stem


def _end(answer: Answer) -> Data:
    """What announces the last page."""
    totals = [path for path, total in answer.totals.items() if total > len(answer.records)]
    flags = [sign.path for sign in answer.signs if sign.kind is Kind.MORE and sign.value is True]
    return {name: paths[0] for name, paths in (("total", totals), ("hasMore", flags)) if paths}


def _pagings(answer: Answer) -> Iterator[Data]:
    """The likely ones first."""
    if answer.response.next_link:
        yield {"type": "link"}
    for kind, path, value in answer.signs:
        if kind not in (Kind.WAY_ON, Kind.CURSOR) or path == f"{HEADERS}.link":
            continue
        if isinstance(value, str) and re.match(r"https?://|[/?]", value):
            yield {"type": "next", "path": path}
        else:
            name = path.rpartition(".")[2].strip('"')
            word = re.sub("^(x-)?(next|end)[-_]?", "", name, flags=re.IGNORECASE)
            for parameter in dict.fromkeys(filter(None, (word[:1].lower() + word[1:], name, *_TOKEN_PARAMETERS))):
                yield {"type": "token", "path": path, "param": parameter}
    yield from ({"type": "offset"}, {"type": "page"}, {"type": "page", "start": 0})
    yield from ({"type": "offset", "offsetParam": name} for name in ("skip", "$skip", "startAt", "start"))
    yield from ({"type": "after", "param": name} for name in ("starting_after", "after"))


def _has_second_page(source: Data) -> bool:
    with suppress(InputError), closing(Rest(source | {"retries": 0}, Path()).records()) as records:
        return any(record.page == 2 for record in records)
    return False
