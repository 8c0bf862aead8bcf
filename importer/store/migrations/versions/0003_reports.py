"""Reports get a table of their own, and a job keeps the figures that lists show."""

import json

import sqlalchemy as sa
from alembic import op

from importer.store.migrations.schema import create

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    create("report", "number:int report:text", key="number")
    op.execute("INSERT INTO importer_report SELECT number, report FROM importer_job")
    # SQLite before 3.35 cannot drop a column, so the table is made anew.
    kept = "number, uuid, verb, subject, sync, actor, started, finished, result, pruned, digest"
    op.execute(f"CREATE TEMPORARY TABLE old_job AS SELECT {kept} FROM importer_job")
    op.drop_table("importer_job")
    create(
        "job",
        "number:int uuid:text verb:text subject:text sync:text? actor:text started:int finished:int"
        " result:text pruned:bool digest:text commands:int errors:int missed_plan:bool summary:json",
        key="number",
        unique="uuid",
        indexed="sync,number",
    )
    op.execute("INSERT INTO importer_job SELECT *, 0, 0, 1 = 0, '{}' FROM old_job")
    op.execute("DROP TABLE old_job")
    connection = op.get_bind()
    read = sa.text("SELECT report FROM importer_report WHERE number = :number")
    job = sa.table(
        "importer_job", *map(sa.column, ("number", "commands", "errors", "missed_plan")), sa.column("summary", sa.JSON)
    )
    for number in connection.scalars(sa.select(job.c.number)).all():
        report = json.loads(connection.execute(read, {"number": number}).scalar_one())
        errors = [problem["code"] for problem in report["problems"] if problem["severity"] == "error"]
        figures = {"commands": report["commands"], "errors": len(errors), "missed_plan": "plan" in errors}
        connection.execute(job.update().filter_by(number=number).values(summary=report["summary"], **figures))
