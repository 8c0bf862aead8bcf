"""The artifacts of a dbt project. See docs/feeds-dbt.md."""
