"""Writing the log to standard error, as text or JSON."""

import logging
import sys
from functools import cached_property
from typing import Any


def configure(verbose: int, format: str) -> None:
    # After Ctrl-C or a dropped connection these log the tracebacks of their own clean-up.
    for name in ("sqlalchemy", "psycopg"):
        logging.getLogger(name).addHandler(logging.NullHandler())
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(format))
    logger = logging.getLogger("importer")
    logger.handlers = [handler]
    logger.setLevel([logging.WARNING, logging.INFO, logging.DEBUG][min(verbose, 2)])


class _Formatter(logging.Formatter):
    """Loads structlog for the first event. Most commands log none, and loading takes a fifth of their start."""

    def __init__(self, format: str) -> None:
        super().__init__()
        self._is_json = format == "json"

    def format(self, record: logging.LogRecord) -> str:
        return self._structured.format(record)

    @cached_property
    def _structured(self) -> logging.Formatter:
        import structlog

        renderer: Any = structlog.processors.JSONRenderer()
        if not self._is_json:
            renderer = structlog.dev.ConsoleRenderer(
                colors=sys.stderr.isatty(), exception_formatter=structlog.dev.plain_traceback
            )
        return structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[
                structlog.stdlib.add_log_level,
                structlog.stdlib.ExtraAdder(),
                structlog.processors.TimeStamper("iso"),
            ],
            processors=[
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                # Left to the console renderer, a traceback would show local variables, and secrets with them.
                structlog.processors.format_exc_info,
                renderer,
            ],
        )
