"""Serving the application over HTTP."""

import logging
import signal
import socket
import ssl
from collections.abc import Callable

import uvicorn

from importer.errors import CatalogError, UsageError
from importer.service.app import create_app
from importer.service.service import Service


def check_tls(certificate: str, key: str | None) -> None:
    """uvicorn would load them only after the address has been printed, and end in a traceback."""

    def refuse_password() -> str:
        raise UsageError(f"the key in {key or certificate} is encrypted; give a copy that has no passphrase")

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_verify_locations(certificate)
    except ssl.SSLError:
        raise UsageError(f"--tls-cert: {certificate} holds no certificate in PEM format") from None
    try:
        context.load_cert_chain(certificate, key, refuse_password)
    except ssl.SSLError as error:
        if error.reason in ("KEY_VALUES_MISMATCH", "KEY_TYPE_MISMATCH", "NO_CERTIFICATE_ASSIGNED"):
            raise UsageError(
                f"the key in {key or certificate} is not that of the certificate in {certificate}"
            ) from None
        cause = error.reason.lower().replace("_", " ") if error.reason else "no private key in PEM format"
        raise UsageError(f"--tls-key: {key or certificate}: {cause}{'' if key else '; give --tls-key'}") from None


def listen(host: str, port: int, scheme: str = "http") -> tuple[socket.socket, str]:
    """A socket that already accepts connections, and its URL. Port 0 is any free one."""
    is_v6 = ":" in host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if is_v6 else socket.AF_INET)
    except OSError as error:
        raise CatalogError(f"cannot listen on {host} port {port}: {error.strerror}") from None
    # asyncio would set this only on a socket made with the protocol named; without it each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener, f"{scheme}://{f'[{host}]' if is_v6 else host}:{listener.getsockname()[1]}"


def serve(
    service: Service, listener: socket.socket, certificate: str | None, key: str | None, on_ready: Callable[[], None]
) -> None:
    """Until SIGINT or SIGTERM."""
    ours, theirs = logging.getLogger("importer"), logging.getLogger("uvicorn")
    theirs.handlers, theirs.propagate = ours.handlers, False
    theirs.setLevel(ours.level)
    logging.getLogger("python_multipart").setLevel(logging.ERROR)  # the caller is told
    config = uvicorn.Config(
        create_app(service),
        ssl_certfile=certificate,
        ssl_keyfile=key,
        log_config=None,
        access_log=False,  # it would show query strings, where scripts put secrets
        server_header=False,
        timeout_graceful_shutdown=10,
        timeout_keep_alive=75,  # longer than a script's pause between polls, or a proxy's idle time
    )
    server = uvicorn.Server(config)
    # Until uvicorn listens for them, they would raise KeyboardInterrupt, which a finalizer or an import can swallow.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, server.handle_exit)
    on_ready()
    server.run([listener])
