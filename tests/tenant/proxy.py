"""A proxy in front of our own server. It records and checks each request, and lets a test get in the way."""

import email
import json
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import httpx

from tests.support import EXAMPLES
from tests.tenant import published

NO_ANSWER = object()
"""The connection is closed instead."""


@dataclass
class Request:
    method: str
    target: str
    headers: dict
    body: bytes
    upstream: httpx.Client = field(repr=False)

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def what(self):
        """Such as "GET /assets"."""
        return f"{self.method} {self.path.removeprefix('/rest/2.0')}"

    @property
    def query(self):
        return parse_qs(urlsplit(self.target).query, keep_blank_values=True)

    @cached_property
    def form(self):
        if not (type := self.headers.get("content-type", "")).startswith("multipart"):
            return {}
        parts = email.message_from_bytes(f"Content-Type: {type}\r\n\r\n".encode() + self.body).get_payload()
        return {part.get_param("name", header="content-disposition"): part.get_payload(decode=True) for part in parts}

    @property
    def commands(self):
        return json.loads(self.form["file"]) if self.form else []

    def forward(self):
        """The server's answer."""
        headers = {name: value for name, value in self.headers.items() if name not in ("host", "content-length")}
        return self.upstream.request(self.method, self.target, headers=headers, content=self.body)

    def edited(self, change):
        """The server's answer, after `change` has been at its JSON."""
        answer = self.forward()
        if not answer.is_success:
            return answer
        change(document := answer.json())
        return httpx.Response(answer.status_code, content=json.dumps(document))


class Proxy:
    def __init__(self, upstream):
        self.requests, self.unpublished = [], []
        self.interfere = lambda request: None
        """Returns the answer, NO_ANSWER, or None to pass the request on."""
        # It is plain HTTP, so there is no need to load certificates.
        proxy, self._upstream = self, httpx.Client(base_url=upstream, trust_env=False, timeout=120, verify=False)

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self):
                body = self.rfile.read(length := int(self.headers.get("Content-Length", 0)))
                if len(body) < length:  # the client was killed while sending, so there is no request
                    self.close_connection = True
                    return
                headers = {name.lower(): value for name, value in self.headers.items()}
                answer = proxy._answer(Request(self.command, self.path, headers, body, proxy._upstream))
                with suppress(OSError):  # the client may have been killed
                    if answer is NO_ANSWER:
                        self.close_connection = True
                        self.connection.shutdown(socket.SHUT_RDWR)
                        return
                    self.send_response_only(answer.status_code)
                    for name in ("Retry-After", "Location"):
                        if name in answer.headers:
                            self.send_header(name, answer.headers[name])
                    self.send_header("Content-Length", str(len(answer.content)))
                    self.end_headers()
                    self.wfile.write(answer.content)

            do_POST = do_PATCH = do_PUT = do_DELETE = do_GET

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def _answer(self, request):
        self.requests.append(request)
        try:
            if EXAMPLES.is_dir():
                published.check(request)
            return self.interfere(request) or request.forward()
        except Exception as error:
            self.unpublished.append(f"{request.method} {request.target}: {error!r}")
            return httpx.Response(400)

    @property
    def writes(self):
        return [request for request in self.requests if request.method != "GET"]

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        self._upstream.close()
