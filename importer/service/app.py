"""The ASGI application."""

from importlib.metadata import version

from fastapi import FastAPI

from importer.service import errors, monitoring, openapi
from importer.service.bodies import BodyLimit
from importer.service.feeds import api as feeds_api
from importer.service.feeds import pages as feeds_pages
from importer.service.lineage import api as lineage_api
from importer.service.rest import routes as rest
from importer.service.rest.wire import RestPaths
from importer.service.service import Service
from importer.service.web import routes as web


def create_app(service: Service) -> FastAPI:
    """The application only submits jobs: a worker has to run beside it, as `importer serve` arranges."""
    # FastAPI's own documentation pages would load their scripts from another site.
    app = FastAPI(title="importer", version=version("catalog-importer"), docs_url=None, redoc_url=None)
    app.state.service = service
    app.state.metrics = monitoring.registry_for(service)
    errors.install(app)
    openapi.install(app)
    app.add_middleware(BodyLimit)
    app.add_middleware(RestPaths)
    app.add_middleware(monitoring.RequestMetrics, app.state.metrics)
    app.include_router(rest.router)
    app.include_router(monitoring.router)
    app.include_router(lineage_api.router)  # before the feeds' routes, which end in one for any other path
    app.include_router(feeds_api.router)
    app.include_router(feeds_pages.router)
    web.install(app)
    return app
