"""Feeds in the service: their runs and schedules, `/api/v1`, metrics and pages."""
