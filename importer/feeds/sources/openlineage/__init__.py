"""OpenLineage events: jobs, datasets and their lineage, from the latest completed run of each job."""
