"""The operating model: types, statuses, roles and users."""
