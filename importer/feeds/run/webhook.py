"""Telling someone that a run has failed."""

import html
from contextlib import closing

from importer import log
from importer.feeds.definition.definition import Definition
from importer.remote.secrets import Secrets
from importer.report.problem import Fault, Problem
from importer.report.wording import quote


def announce_failure(feed: Definition, job: str, result: str, problems: list[Problem]) -> None:
    """A webhook that fails is logged, and changes nothing about the run. Its URL is a secret in itself."""
    if feed.webhook is None:
        return
    from importer.remote.client import Client, Request, web_url

    errors = [problem for problem in problems if problem.severity == "error"]
    outcome = "was refused" if result == "refused" else "failed"
    # Chat programs show "text", and read < and > in it as markup.
    text = html.escape(f"Feed {quote(feed.name)} {outcome}: {errors[0].advised}", quote=False)
    body = {"text": text, "feed": feed.name, "job": job, "result": result}
    secrets = Secrets()
    try:
        with closing(Client(timeout=10, retries=2, needs_answers=False)) as client:
            url = web_url(secrets.reveal(feed.webhook))
            client.send(Request(url, "POST", json=body | {"problems": [problem.to_dict() for problem in errors[:20]]}))
    except Fault as fault:
        log.warning("webhook_failed", feed=feed.name, reason=secrets.hide(fault.message))
