"""For `feed init`: an API's paging, found by trying."""

import re
from collections.abc import Callable, Iterator

from importer.feeds.expressions.expression import Data
from importer.feeds.sources.rest.answers import ApiAnswer
from importer.feeds.sources.rest.signs import HEADERS, SignKind
from importer.report.problem import Fault
from importer.report.wording import quote

_TOKEN_PARAMETERS = ("cursor", "pageToken", "page_token", "page", "offset", "after", "token", "continuation")


def find_paging(answer: ApiAnswer, gives_a_second_page: Callable[[Data], bool]) -> Data | None:
    """The `paging` that leads on from a first answer, or None if that is all there is."""
    for paging in filter(gives_a_second_page, _pagings(answer)):
        return paging | _end(answer)
    for sign in answer.signs_of_more():
        message = f"the answer has a next page, by {quote(sign)}, and no usual parameter leads to it"
        raise Fault("paging", f'{message}; write the feed by hand, with the "paging" that the API documents')
    return None


def _end(answer: ApiAnswer) -> Data:
    """What announces the last page."""
    totals = [path for path, total in answer.totals.items() if total > len(answer.records)]
    flags = [sign.path for sign in answer.signs if sign.kind is SignKind.MORE and sign.value is True]
    return {name: paths[0] for name, paths in (("total", totals), ("hasMore", flags)) if paths}


def _pagings(answer: ApiAnswer) -> Iterator[Data]:
    """The likely ones first."""
    if answer.response.next_link:
        yield {"type": "link"}
    for kind, path, value in answer.signs:
        if kind not in (SignKind.NEXT_PAGE, SignKind.CURSOR) or path == f"{HEADERS}.link":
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
