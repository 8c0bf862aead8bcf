"""Our OpenAPI file: FastAPI's, with our ways to show a key and our error body."""

from functools import cache
from typing import Any

from fastapi import FastAPI

from importer.service.auth import COOKIE

_SCHEMES = {
    "basic": {"type": "http", "scheme": "basic", "description": "A key's name and secret."},
    "bearer": {"type": "http", "scheme": "bearer", "description": "A key's secret, or an OAuth token."},
    "session": {"type": "apiKey", "in": "cookie", "name": COOKIE},
}
_TEXTS = {name: {"type": "string"} for name in ("errorCode", "titleMessage", "userMessage")}
_ERROR = {"type": "object", "properties": {"statusCode": {"type": "integer"}, **_TEXTS}}
_REFUSED = {
    "description": "Refused",
    "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}},
}


def install(app: FastAPI) -> None:
    generate = app.openapi

    @cache
    def document() -> dict[str, Any]:
        made = generate()
        for operation in (operation for path in made["paths"].values() for operation in path.values()):
            operation["responses"].pop("422", None)
            operation["responses"]["default"] = _REFUSED
        schemas = {name: one for name, one in made["components"]["schemas"].items() if "ValidationError" not in name}
        components = {"schemas": schemas | {"Error": _ERROR}, "securitySchemes": _SCHEMES}
        return made | {"components": components, "security": [{name: []} for name in _SCHEMES]}

    app.openapi = document  # type: ignore[method-assign]
