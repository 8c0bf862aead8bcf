"""The ASGI application."""

from importlib.metadata import version

from fastapi import FastAPI

from importer.service import errors
from importer.service.bodies import BodyLimit
from importer.service.service import Service


def create_app(service: Service) -> FastAPI:
    """The application only submits jobs: a worker has to run beside it, as `importer serve` arranges."""
    # FastAPI's own documentation pages would load their scripts from another site.
    app = FastAPI(title="importer", version=version("importer"), docs_url=None, redoc_url=None)
    app.state.service = service
    errors.install(app)
    app.add_middleware(BodyLimit)

    @app.get("/health")
    def health() -> dict[str, bool]:
        return {"worker": service.jobs.has_worker()}

    return app
