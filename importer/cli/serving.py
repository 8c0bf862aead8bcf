"""serve and worker."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

import click

from importer.cli.session import Session, current

_PEM_FILE = click.Path(exists=True, dir_okay=False)


@contextmanager
def _running(session: Session) -> Iterator[None]:
    from importer.errors import UsageError

    with session.running(), suppress(KeyboardInterrupt):  # being told to stop is how a server ends
        try:
            yield
        except ModuleNotFoundError as error:
            advice = "install the service extra: pip install 'catalog-importer[service]'"
            raise UsageError(f"{error.name} is missing; {advice}") from None


def _worker(session: Session) -> AbstractContextManager[None]:
    from importer.service.jobs.supervisor import supervised_worker

    return supervised_worker(session.url, ["--log-format", session.log_format, *["-v"] * session.verbose])


@click.command(context_settings={"auto_envvar_prefix": "IMPORTER", "show_default": True})
@click.option("--host", default="127.0.0.1", help="The address to listen on; 0.0.0.0 is all of them.")
@click.option("--port", type=click.IntRange(0, 65535), metavar="PORT", default=8080, help="0 is any free one.")
@click.option("--max-upload", type=click.IntRange(1), metavar="MB", default=1024, help="The largest request.")
@click.option("--keep-uploads", type=click.IntRange(1, 10**6), metavar="HOURS", default=24, help="How long files stay.")
@click.option("--no-worker", is_flag=True, help="Leave the jobs to `importer worker`.")
@click.option("--strict", is_flag=True, help="Refuse what Collibra refuses, so that a script is ready for a tenant.")
@click.option(
    "--assume-existing", is_flag=True, help="Create the types, users, communities and domains that a request needs."
)
@click.option("--tls-cert", type=_PEM_FILE, metavar="FILE", help="Serve HTTPS with this certificate chain, in PEM.")
@click.option("--tls-key", type=_PEM_FILE, metavar="FILE", help="Its private key, unless that is in the same file.")
def serve(
    host: str,
    port: int,
    max_upload: int,
    keep_uploads: int,
    no_worker: bool,
    strict: bool,
    assume_existing: bool,
    tls_cert: str | None,
    tls_key: str | None,
) -> None:
    """Serve Collibra's REST API and the web pages, and run their jobs.

    \b
    Examples:
      importer keys create etl --scope catalog:write
      importer serve --port 8080
      importer --db sandbox.db serve --assume-existing --strict
    """
    if tls_key and not tls_cert:
        raise click.UsageError("--tls-key needs --tls-cert")
    session = current()
    with _running(session):
        from importer.service import server
        from importer.service.service import Service
        from importer.service.settings import MEGABYTE, Settings

        if tls_cert:
            server.check_tls(tls_cert, tls_key)
        listener, url = server.listen(host, port, "https" if tls_cert else "http")
        service = Service(session.url, Settings(max_upload * MEGABYTE, keep_uploads, strict, assume_existing))

        def announce() -> None:
            click.echo(f"Listening on {url}", err=True)
            if not any(key.state == "active" for key in service.keys.all()):
                click.echo(
                    "Every request needs a key, and there is none yet. With the same --db, run:\n"
                    "  importer keys create NAME --scope catalog:write",
                    err=True,
                )

        with nullcontext() if no_worker else _worker(session):
            server.serve(service, listener, tls_cert, tls_key, announce)


@click.command()
@click.option("--supervised", is_flag=True, hidden=True, help="Be the child process that does the work.")
def worker(supervised: bool) -> None:
    """Run the jobs that servers accept. Of several workers, one works and the others stand by.

    \b
    Example:
      importer --db postgresql://importer@db/catalog worker
    """
    session = current()
    with _running(session):
        from importer.service.jobs.worker import work
        from importer.service.service import Service

        service = Service(session.url)  # a wrong address ends the command, rather than each child in turn
        if supervised:
            work(service)
        service.disconnect()
        with _worker(session):
            threading.Event().wait()


COMMANDS = [serve, worker]
