"""Serving the application over HTTP."""

import logging
import socket

import uvicorn

from importer.errors import CatalogError
from importer.service.app import create_app
from importer.service.service import Service


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """A socket that already accepts connections, and its URL. Port 0 is any free one."""
    is_v6 = ":" in host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if is_v6 else socket.AF_INET)
    except OSError as error:
        raise CatalogError(f"cannot listen on {host} port {port}: {error.strerror}") from None
    # asyncio would set this only on a socket made with the protocol named; without it each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener, f"http://{f'[{host}]' if is_v6 else host}:{listener.getsockname()[1]}"


def serve(service: Service, listener: socket.socket) -> None:
    """Until SIGINT or SIGTERM."""
    ours, theirs = logging.getLogger("importer"), logging.getLogger("uvicorn")
    theirs.handlers, theirs.propagate = ours.handlers, False
    theirs.setLevel(ours.level)
    logging.getLogger("python_multipart").setLevel(logging.ERROR)  # the caller is told
    config = uvicorn.Config(
        create_app(service),
        log_config=None,
        access_log=False,  # it would show query strings, where scripts put secrets
        server_header=False,
        timeout_graceful_shutdown=10,
        timeout_keep_alive=75,  # longer than a script's pause between polls, or a proxy's idle time
    )
    uvicorn.Server(config).run([listener])
