"""All that a package needs to add a type of source. See docs/feeds-plugins.md."""

from importer.errors import UNREACHABLE
from importer.feeds.plugin.address import Address, Draft
from importer.feeds.plugin.names import full_name
from importer.feeds.plugin.records import Record, SkipRisk
from importer.feeds.plugin.source import FeedSource, FileSource
from importer.ownership.databases import DatabaseName
from importer.report.problem import Fault

__all__ = [
    "UNREACHABLE",
    "Address",
    "DatabaseName",
    "Draft",
    "Fault",
    "FeedSource",
    "FileSource",
    "Record",
    "SkipRisk",
    "full_name",
]
