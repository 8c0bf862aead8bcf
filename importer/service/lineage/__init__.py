"""OpenLineage events over HTTP: they wait in an inbox, and a job applies many at a time through a feed."""
