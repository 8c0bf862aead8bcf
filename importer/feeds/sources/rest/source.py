"""A REST API: an endpoint's pages and, for each record, its child endpoints."""

import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from itertools import chain, count, product, tee
from pathlib import Path
from typing import Any
from urllib.parse import quote as percent_encode

import httpx

from importer.errors import InputError
from importer.feeds.expressions.expression import Data, Expression, TextTemplate, as_list, as_record
from importer.feeds.expressions.keys import text_of
from importer.feeds.plugin import Address, Draft, FeedSource, Record, SkipRisk
from importer.feeds.plugin.records import MOST_READS, is_confirmed, record_digest
from importer.feeds.sources.documents.records import records_path
from importer.feeds.sources.rest.answers import IGNORE_IT, RecordsPath
from importer.feeds.sources.rest.auth import credentials
from importer.feeds.sources.rest.paging import COUNTED, Paginator, Send
from importer.feeds.sources.rest.probing import find_paging
from importer.feeds.sources.rest.tally import PageTally
from importer.remote.auth import Authenticator
from importer.remote.client import Client, Request, StatusError, origin_of, web_url, with_parameters
from importer.remote.secrets import Secrets, is_secret
from importer.report.problem import Fault, pointer
from importer.report.wording import quote


class RestSource(FeedSource):
    schema = Path(__file__).with_name("rest.schema.json")
    is_general = True

    def __init__(self, settings: Data, folder: Path) -> None:
        super().__init__(settings, folder)
        self.url = web_url(self.secrets.reveal(settings["url"], is_public=True), "/source/url")
        self._authenticator = Authenticator(credentials(settings.get("auth", {}), self.url, self.secrets))
        self._root = _Endpoint(settings, "/source", self.url, self.secrets, None)
        self._shifted_reads = 0

    @classmethod
    def recognize(cls, address: Address) -> Draft | None:
        if address.scheme not in ("http", "https"):
            return None
        auth = {"auth": {"bearer": {"env": address.token}}} if address.token else {}
        source = cls({"type": "rest", "url": address.given, **auth}, Path())
        advice = "; --token NAME sends the bearer token in that environment variable"
        with source.reporting(), closing(source._client(advice)) as client:
            response = source._authenticator.send(client, source._root.request(source.url, {}))
            source.settings["records"] = records = address.records or records_path(response.document(), "@")
            answer = RecordsPath(Expression(records)).of(response)
        name = Path(source.url.path).stem or Path(source.url.host).stem
        if isinstance(answer.records, list) and (paging := find_paging(answer, source._gives_a_second_page)):
            return Draft(source.settings | {"paging": paging}, name, sample_size=500)
        # It may have pages that no answer told of, so it starts in the mode that withdraws no record.
        return Draft(source.settings, name, "upsert", sample_size=500)

    def _gives_a_second_page(self, paging: Data) -> bool:
        trial = RestSource(self.settings | {"paging": paging, "retries": 0}, self.folder)
        with suppress(InputError), closing(trial.read()) as records:
            return any(record.page == 2 for record in records)
        return False

    def records(self) -> Iterator[Record]:
        page, tally, threads = 1, self._root.tally(), self.settings.get("concurrency", 4)
        try:
            with closing(self._client('; check "auth"')) as client, ThreadPoolExecutor(threads) as pool:
                send = partial(self._authenticator.send, client)
                for records in self._root.pages(self.url, {"_cursor": self.since}, send, tally):
                    complete, data = partial(self._with_children, send, page), map(as_record, as_list(records))
                    yield from (pool.map if self._root.children else map)(complete, count(1), data)
                    page += 1
        except Fault as fault:
            raise self.error(fault.code, f"page {page}: {fault.message}") from None
        self.skip_risk = tally.skip_risk
        self._shifted_reads += self.skip_risk is SkipRisk.SHIFTED
        if self._shifted_reads == MOST_READS:
            raise self.error("paging", f"{tally.shift}, as in each of {MOST_READS} reads, so a record may be skipped")

    def _client(self, auth_advice: str) -> Client:
        limits = {name: self.settings[name] for name in ("timeout", "retries") if name in self.settings}
        return Client(**limits, auth_advice=auth_advice)

    def _with_children(self, send: Send, page: int, row: int, data: Data) -> Record:
        try:
            self._root.attach_children(data, None, send)
        except Fault as fault:
            raise self.error(fault.code, f"{self.place(row, page)}, {fault.message}") from None
        return Record(self.secrets.hide_in(data), row, page)


class _Endpoint:
    def __init__(
        self, settings: Data, where: str, base: httpx.URL, secrets: Secrets, parent: "_Endpoint | None"
    ) -> None:
        def expression(name: str) -> Expression | None:
            return Expression(settings[name], where=f"{where}/{name}") if name in settings else None

        self._base, self._secrets = base, secrets
        self._url = TextTemplate(settings["url"], where=f"{where}/url") if parent else None
        self._method = settings.get("method", "POST" if "body" in settings else "GET")
        self._headers: dict[str, str] = (parent._headers if parent else {}) | {
            name: text_of(secrets.reveal(value)) for name, value in settings.get("headers", {}).items()
        }
        self._params = self._compile(settings.get("params", {}), f"{where}/params")
        # A key in the query is wanted by every endpoint.
        self._keys: Data = (parent._keys if parent else {}) | {
            name: secrets.reveal(value) for name, value in settings.get("params", {}).items() if is_secret(value)
        }
        self._body = self._compile(settings.get("body"), f"{where}/body")
        records, self._where = expression("records"), expression("where")
        self._selection = RecordsPath(records, settings.get("ignore", ()), is_paged="paging" in settings)
        self._is_reshaped = bool(records and records.reshapes)
        self._is_optional: bool = settings.get("optional", False)
        self._paging = Paginator(settings["paging"], f"{where}/paging") if "paging" in settings else None
        if self._is_reshaped and self._paging and self._paging.kind in COUNTED:
            message = 'this paging counts a page\'s records, so take them all; a target has "where" and "each"'
            raise Fault("paging", message, f"{where}/records")
        if self._url and not all(self._stays_on_origin(self._url, filler) for filler in "ab"):
            raise Fault("bad-value", "a child's URL is relative to the source's, or on the same origin", f"{where}/url")
        self.children = {
            name: _Endpoint(child, where + pointer("children", name), base, secrets, self)
            for name, child in settings.get("children", {}).items()
        }

    def _stays_on_origin(self, url: TextTemplate, filler: str) -> bool:
        text = "".join(part if isinstance(part, str) else filler for part in url.parts)
        with suppress(httpx.InvalidURL, ValueError):
            return origin_of(self._base.join(text)) == origin_of(self._base)
        return False

    def _compile(self, value: Any, where: str) -> Callable[[Data], Any]:
        if is_secret(value):
            value = self._secrets.reveal(value)
        elif isinstance(value, dict):
            members = {name: self._compile(member, where + pointer(name)) for name, member in value.items()}
            return lambda data: {name: one for name, member in members.items() if (one := member(data)) is not None}
        elif isinstance(value, list):
            items = [self._compile(item, where + pointer(n)) for n, item in enumerate(value)]
            return lambda data: [item(data) for item in items]
        elif isinstance(value, str):
            return partial(_parameter, TextTemplate(value, where=where))
        return lambda data: value

    def request(self, url: httpx.URL, context: Data) -> Request:
        params = {
            name: list(map(text_of, value)) if isinstance(value, list) else text_of(value)
            for name, value in (self._keys | self._params(context)).items()
        }
        url = with_parameters(url, params)
        return Request(url, self._method, self._headers, self._body(context), kept=tuple(self._keys))

    def tally(self) -> PageTally:
        return PageTally(can_shift=bool(self._paging and self._paging.can_shift), is_filtered=self._is_reshaped)

    def pages(self, url: httpx.URL, context: Data, send: Send, tally: PageTally) -> Iterator[list[Any] | Data]:
        request = self.request(url, context)
        if self._paging and self._paging.kind != "none":
            yield from self._paging.pages(request, send, self._selection, tally)
            return
        answer = self._selection.of(send(request))
        for sign in () if self._paging else answer.signs_of_more():
            advice = f'give "paging", or {{type: none}} to read only this one; {IGNORE_IT}'
            raise Fault("paging", f"the answer has a next page, by {quote(sign)}; {advice}")
        yield answer.records

    def _all_pages(self, url: httpx.URL, context: Data, send: Send) -> list[list[Any] | Data]:
        """A child's pages, read again if they can shift: a skipped record would look as if it had been deleted."""
        tally = self.tally()
        try:
            pages = list(self.pages(url, context, send, tally))
        except StatusError as refusal:
            if refusal.status in (404, 410) and not tally.pages:
                if self._is_optional:
                    return []
                refusal.message += '; if that means that there are none, give the child "optional": true'
            raise
        for _ in range(MOST_READS - 1):
            if tally.skip_risk < SkipRisk.MAY_SHIFT:
                return pages
            has_shifted, tally = tally.shift, self.tally()
            ahead, again = tee(self.pages(url, context, send, tally))
            earlier, later = map(record_digest, chain(*pages)), map(record_digest, chain.from_iterable(ahead))
            if not has_shifted and is_confirmed(earlier, later):
                return pages
            pages = list(again)
        advice = 'ask for a fixed order or, if its pages cannot shift, give its paging "stable": true'
        raise Fault("paging", f"its records changed during each of {MOST_READS} reads; {advice}")

    def attach_children(self, data: Data, parent: Data | None, send: Send) -> None:
        for name, child in self.children.items():
            try:
                data[name] = child._read({**data, "_parent": parent}, send)
            except Fault as fault:
                raise Fault(fault.code, f"child {quote(name)}: {fault.message}") from None

    def _read(self, context: Data, send: Send) -> list[Any] | Data:
        if self._where and not self._where.holds(context):
            return []
        urls, is_one = self._urls(context)
        pages = [page for url in urls for page in self._all_pages(url, context, send)]
        records = [record for page in pages for record in as_list(page)]
        for record in records:
            if isinstance(record, dict):
                self.attach_children(record, context, send)
        return pages[0] if is_one and isinstance(pages[0] if pages else None, dict) else records

    def _urls(self, context: Data) -> tuple[list[httpx.URL], bool]:
        """An array in a placeholder gives a URL for each of its elements."""
        assert self._url is not None
        choices, is_one = [], True
        for part in self._url.parts:
            if isinstance(part, str):
                choices.append([part])
                continue
            value = part.value(context)
            is_one &= not isinstance(value, list)
            choices.append([_segment(one, part) for one in as_list(value)])
        try:
            urls = [self._base.join("".join(parts)) for parts in product(*choices)]
        except httpx.InvalidURL as error:
            raise Fault("bad-value", f"its URL cannot be made: {error}") from None
        return urls, is_one


def _parameter(text: TextTemplate, data: Data) -> Any:
    """Without its filter a request would give other records, so only a cursor with no mark yet is left out."""
    value = text.value(data)
    for placeholder in text.expressions if value is None else ():
        if ("_cursor",) not in placeholder.paths and placeholder.value(data) is None:
            raise Fault("bad-value", f"the request needs a value at {quote(placeholder.text)}; {{{{ is a brace")
    return value


def _segment(value: Any, placeholder: Expression) -> str:
    if value is None or value == "" or isinstance(value, list | dict):
        raise Fault("bad-value", f"its URL needs text or a number at {quote(placeholder.text)}")
    if re.fullmatch(r"\.\.?", text := text_of(value)):  # however they are encoded, servers read these as steps
        raise Fault("bad-value", f"{quote(text)} at {quote(placeholder.text)} cannot be part of a URL")
    return percent_encode(text, safe="")
