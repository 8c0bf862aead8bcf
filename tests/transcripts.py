"""Follows a page of the manual as a reader would, in one shell. CONTRIBUTING.md says how to write such a page."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from tests.support import FIXTURES, ROOT, unavailable

DEFAULT_PORT = "8080"
PORT = re.compile(r"(?:(?<=127\.0\.0\.1:)|(?<=localhost:)|(?<=--port[ =]))\d+")
ID_OR_TIME = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}-\d\d-\d\d \d\d:\d\d:\d\dZ")
COMMAND = r"(?:.*\\\n)*.*\n"  # a backslash continues the line
COMMAND_NOT_FOUND = 127


class Block(NamedTuple):
    language: str
    title: str
    text: str


def blocks(markdown):
    fence = r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```$'
    return [Block(*found) for found in re.findall(fence, markdown, flags=re.DOTALL | re.MULTILINE)]


def commands(block):
    """Each with the output that the page shows for it."""
    if block.language == "sh":
        return [(command, "") for command in re.findall(COMMAND, block.text)]
    assert block.text.startswith("$ "), f"a console block starts with a command:\n{block.text}"
    return re.findall(rf"\$ ({COMMAND})((?:(?!\$ ).*\n)*)", block.text)


def is_shown(output, shown):
    """`...` stands for any text, and an id or a time for any other. All white space is alike."""
    output, shown = (" ".join(ID_OR_TIME.sub("?", text).split()) for text in (output, shown))
    return bool(re.fullmatch(".*".join(re.escape(part.strip()) for part in shown.split("...")), output))


def copy_fixtures(folder):
    """Only those that a clone has."""
    ignored = [pattern.rstrip("/") for pattern in (ROOT / ".gitignore").read_text().split()]
    shutil.copytree(FIXTURES, folder / "fixtures", ignore=shutil.ignore_patterns(*ignored))


def follow(markdown, folder, languages):
    """Save the blocks that have a title, and run those in `languages`. Returns the number of commands."""
    ports = _free_ports({DEFAULT_PORT, *PORT.findall(markdown)})
    clone, count = folder / "clone", 0
    copy_fixtures(clone)
    with _shell(clone, ports[DEFAULT_PORT]) as shell:
        for block in blocks(PORT.sub(lambda port: ports[port[0]], markdown)):
            if block.title:
                (clone / block.title).parent.mkdir(parents=True, exist_ok=True)
                (clone / block.title).write_text(block.text, encoding="utf-8")
            elif block.language in languages:
                for command, shown in commands(block):
                    count += 1
                    _run(shell, command, shown, folder / f"command-{count}")
    return count


def _run(shell, command, shown, script):
    log = script.with_suffix(".log")
    script.write_text(command, encoding="utf-8")
    print(f"source '{script}' >'{log}' 2>&1 </dev/null; echo $?", file=shell.stdin, flush=True)
    status = int(shell.stdout.readline())
    if re.search(r"\bserve\b.*&\s*(#.*)?$", command):
        _wait_until_listening(log)
    output = log.read_text(encoding="utf-8")
    if status == COMMAND_NOT_FOUND:
        unavailable(output)
    expected = re.search(r"# exits with (\d+)", command)
    assert status == (int(expected[1]) if expected else 0), f"$ {command}exited with {status}:\n{output}"
    assert not shown.strip() or is_shown(output, shown), f"$ {command}printed:\n{output}\nThe page shows:\n{shown}"


def _wait_until_listening(log):
    deadline = time.monotonic() + 120
    while not re.search("Listening on .*\n", log.read_text(encoding="utf-8")):
        assert time.monotonic() < deadline, f"the server did not start:\n{log.read_text(encoding='utf-8')}"
        time.sleep(0.05)


def _free_ports(ports):
    """A page's own ports may be in use on this machine."""
    with ExitStack() as stack:
        listeners = {port: stack.enter_context(socket.create_server(("127.0.0.1", 0))) for port in ports}
        return {port: str(listener.getsockname()[1]) for port, listener in listeners.items()}


@contextmanager
def _shell(folder, port):
    # Nothing of the developer's own is inherited, such as IMPORTER_DB or a proxy.
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {"PATH": path, "HOME": str(folder), "LANG": "C.UTF-8", "IMPORTER_PORT": port, "PIP_NO_INDEX": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["bash"], cwd=folder, env=environment, start_new_session=True, **pipes) as shell:
        try:
            yield shell
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGTERM)  # with any server that the page left running
