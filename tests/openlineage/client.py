"""One run, sent by the real openlineage-python client."""

from datetime import UTC, datetime

from openlineage.client.event_v2 import InputDataset, Job, OutputDataset, Run, RunEvent, RunState
from openlineage.client.facet_v2 import column_lineage_dataset as columns
from openlineage.client.facet_v2 import schema_dataset as schemas
from openlineage.client.uuid import generate_new_uuid

from tests.openlineage.events import SHOP

LINEAGE = {"orders > etl.sum", "etl.sum > revenue", "orders.amount > revenue.total"}


def emit_a_run(client):
    def schema(name):
        return schemas.SchemaDatasetFacet([schemas.SchemaDatasetFacetFields(name, "numeric")])

    def emit(state, **datasets):
        client.emit(RunEvent(eventType=state, eventTime=datetime.now(UTC).isoformat(), run=run, job=job, **datasets))

    run, job = Run(str(generate_new_uuid())), Job("airflow", "etl.sum")
    amount = columns.InputField(SHOP, "shop.s.orders", "amount", [columns.Transformation("DIRECT", "AGGREGATION")])
    traced = columns.ColumnLineageDatasetFacet({"total": columns.Fields([amount])})
    revenue = OutputDataset(SHOP, "shop.s.revenue", facets={"schema": schema("total"), "columnLineage": traced})
    emit(RunState.START, inputs=[InputDataset(SHOP, "shop.s.orders", facets={"schema": schema("amount")})])
    emit(RunState.COMPLETE, outputs=[revenue])
