"""Feed files and a web server for them to read."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import yaml

from importer.feeds.plugin.discovery import open_source
from tests.support import BASE, HOME, PART_OF


def target(name="table", key=("id",), set=None, **fields):
    body = {"name": "{name}", "type.name": "Table", "domain": HOME, **(set or {})}
    return {"name": name, **({"key": list(key)} if key else {}), "set": body, **fields}


COLUMNS = target(
    "column",
    ["_parent.id", "name"],
    {"name": "{_parent.name}.{name}", "type.name": "Column", f"relations.{PART_OF}:TARGET": "{_parent._ref}"},
    each="columns",
)


def table(id, *columns, **fields):
    return {"id": id, "name": f"t{id}", "columns": [{"name": name} for name in columns], **fields}


def messages(report):
    return "\n".join(map(str, report.problems))


class Folder:
    def __init__(self, path):
        self.path = path

    def records(self, records, name="records.jsonl"):
        (self.path / name).write_text("".join(json.dumps(record) + "\n" for record in records))

    def feed(self, *targets, source=None, name="f", system="S", **sync):
        document = {
            "feed": name,
            "system": system,
            "source": source or {"type": "jsonl", "path": "records.jsonl"},
            "sync": sync,
            "commands": BASE,
            "targets": list(targets) or [target()],
        }
        path = self.path / f"{name}.yaml"
        path.write_text(yaml.safe_dump(document, sort_keys=False))
        return path

    def run(self, catalog, feed, records, **options):
        self.records(records)
        return catalog.feeds.run(feed, **options)


@dataclass
class Seen:
    method: str
    target: str
    path: str
    query: dict
    headers: dict
    body: bytes


class Server:
    """`answer` takes a request, and gives a JSON value, bytes, or (status, either, headers)."""

    def __init__(self, url):
        self.url, self.requests = url, []
        self.answer = lambda request: []

    def source(self, path="/tables", **settings):
        return {"type": "rest", "url": self.url + path, "retries": 1, **settings}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        parts, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Seen(self.command, self.path, parts.path, dict(parse_qsl(parts.query)), dict(self.headers), body)
        self.server.state.requests.append(request)
        answer = self.server.state.answer(request)
        status, content, headers = answer if isinstance(answer, tuple) else (200, answer, {})
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Length": len(content), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as httpd:
        httpd.state = Server(f"{'https' if tls else 'http'}://127.0.0.1:{httpd.server_port}")
        httpd.socket = tls.wrap_socket(httpd.socket, server_side=True) if tls else httpd.socket
        threading.Thread(target=httpd.serve_forever, args=[0.005], daemon=True).start()
        try:
            yield httpd.state
        finally:
            httpd.shutdown()


def read(url, **settings):
    """The records of a query, or the tables by name."""
    reader = open_source({"type": "sql" if "query" in settings else "schema", "url": url, **settings}, Path())
    records = [record.data for record in reader.read()]
    return records if "query" in settings else {record["name"]: record for record in records}
