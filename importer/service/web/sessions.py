"""Signing in and out, and where the front door leads."""

from contextlib import closing

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool

from importer.service import auth
from importer.service.auth import TheService
from importer.service.bodies import Form
from importer.service.web.pages import SECTIONS, local, page_router, redirect, render
from importer.service.web.visits import SignedIn, login_of

router = page_router()


@router.get("/")
def home(visit: SignedIn) -> Response:
    for section in SECTIONS:
        if visit.caller.key.allows(section.scope):
            return redirect(section.path)
    return visit.render("no_pages.html")


@router.get("/sign-in")
def sign_in_form(request: Request, service: TheService, next: str = "/") -> Response:
    if login_of(request, service):
        return redirect(local(next))
    # A link on another site brings no cookie, so its follower may be signed in already.
    return render(request, "sign_in.html", next=local(next), may_continue=auth.is_from_another_site(request))


@router.post("/sign-in")
async def sign_in(request: Request, service: TheService) -> Response:
    with closing(Form()) as form:
        await form.read(request)
        name, secret, next = (form.text(field).strip() for field in ("name", "secret", "next"))
    key = await run_in_threadpool(service.keys.check, secret, name)
    if key is None:
        return render(request, "sign_in.html", 403, next=local(next), name=name, is_refused=True)
    response = redirect(local(next))
    await run_in_threadpool(auth.sign_in, request, response, service, key)
    return response


@router.post("/sign-out")
def sign_out(visit: SignedIn) -> Response:
    response = redirect("/sign-in", next=visit.form.text("next"))
    auth.sign_out(response, visit.service, visit.caller)
    return response
