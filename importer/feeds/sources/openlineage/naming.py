"""OpenLineage's naming conventions: which datasets are one, and which are the tables of a database."""

import re
from collections.abc import Mapping

import msgspec

from importer.feeds.sources.long_names import shortened

_NO_DATABASES = {"abfs", "abfss", "dbfs", "file", "ftp", "gs", "hdfs", "http", "https", "s3", "sftp", "wasb", "wasbs"}
_NO_DATABASES |= {"kafka", "kinesis", "pubsub", "pulsar"}
_SAME_SCHEMES = {"postgresql": "postgres", "s3a": "s3", "s3n": "s3"}
# These store a plain name in one case, whichever a query uses. Producers report either.
_UPPER_CASE = {"db2", "oracle", "snowflake"}
_LOWER_CASE = {"arn", "awsathena", "databricks", "hive", "redshift", "trino", "unitycatalog"}
_LOWER_CASE |= {"duckdb", "mssql", "sqlite", "sqlserver"}  # these keep the case, but ignore it


class DatasetName(msgspec.Struct, frozen=True, order=True, array_like=True):
    namespace: str
    name: str

    @property
    def uri(self) -> str:
        """Identifies the dataset. All ways to write one table give one URI, since they name one asset."""
        return f"{self.namespace}/{'.'.join(table) if (table := self.table) else self.name.lstrip('/')}"

    @property
    def table(self) -> tuple[str, str, str] | None:
        """Its database, schema and name, if it is a table. Where there is only one level, as in MySQL, that is both."""
        if self._scheme == "arn" and self.name.startswith("table/"):  # AWS Glue
            parts = self.name.split("/")[1:]
        else:
            parts = [] if self._scheme in _NO_DATABASES or "/" in self.name else self.name.split(".")
        parts = [part.strip('"`[]') for part in parts]
        is_table = len(parts) in (2, 3) and all(map(str.strip, parts))
        return (parts[0], parts[-2], parts[-1]) if is_table else None

    @property
    def host(self) -> str:
        return re.split("[:/;?]", self.namespace.partition("://")[2].rpartition("@")[2])[0].lower()

    def column(self, name: str) -> str:
        return shortened(self.folded(name), 400)

    def folded(self, name: str) -> str:
        return name.upper() if self._scheme in _UPPER_CASE else name.lower() if self._scheme in _LOWER_CASE else name

    @property
    def _scheme(self) -> str:
        return self.namespace.partition(":")[0]


def dataset_name(namespace: str, name: str, aliases: Mapping[str, str]) -> DatasetName:
    """In the one spelling that all producers' spellings come to. `aliases` are of namespaces."""
    scheme, separator, rest = aliases.get(namespace, namespace).partition("://")
    if separator:
        scheme = _SAME_SCHEMES.get(scheme.lower(), scheme.lower())
        rest = re.sub("^[^/;?]*", lambda host: host[0].lower(), rest)
    namespace = shortened(f"{scheme}://{rest}" if (rest := rest.rstrip("/")) else scheme, 200)
    return DatasetName(namespace, shortened(DatasetName(namespace, name).folded(name), 1000))
