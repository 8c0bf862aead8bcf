"""Connecting."""

from typing import Any

import sqlalchemy as sa

POOL: dict[str, Any] = {"pool_size": 5, "max_overflow": 15}


def postgres_engine(url: sa.URL, *, pooled: bool) -> sa.Engine:
    # A plan prepared while a table was empty would go on scanning it.
    arguments = {"client_encoding": "utf8", "prepare_threshold": None}
    pooling = POOL | {"pool_pre_ping": True} if pooled else {"poolclass": sa.NullPool}
    return sa.create_engine(url, connect_args=arguments, **pooling)
