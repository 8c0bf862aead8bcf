"""DBOS keeps a job's progress and counts its attempts, and a worker shows that it is alive by holding its lock."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0003"
down_revision = "0002"

_STARTED = """SELECT id, stage, commands, fraction, recovery_attempts - attempts AS excused
    FROM service_job JOIN workflow_status ON workflow_uuid = id WHERE started IS NOT NULL AND state <> 'done'"""


def upgrade() -> None:
    connection = op.get_bind()
    if sa.inspect(connection).has_table("workflow_status"):
        json = sa.JSON().with_variant(JSONB(), "postgresql")
        workflow = sa.table("workflow_status", sa.column("workflow_uuid"), sa.column("attributes", json))
        for job in connection.execute(sa.text(_STARTED)).all():
            attributes = {"progress": [job.stage, job.commands, job.fraction], "excused_attempts": job.excused}
            connection.execute(workflow.update().filter_by(workflow_uuid=job.id).values(attributes=attributes))
    for column in ("stage", "commands", "fraction", "attempts"):
        op.drop_column("service_job", column)
    op.add_column("service_job", sa.Column("canceled_too_late", sa.Boolean, nullable=False, server_default=sa.false()))
    op.execute(
        "UPDATE service_job SET canceled_too_late = TRUE"
        " WHERE state = 'done' AND message LIKE '% A cancel came too late to stop it.'"
    )
    op.drop_table("service_heartbeat")
