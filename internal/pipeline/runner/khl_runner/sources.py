"""Reads Kafka, Cassandra and files."""

from __future__ import annotations

from functools import reduce
from urllib.parse import unquote

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StringType

from . import java
from .channel import Channel
from .columns import ddl, find, quote
from .errors import JobError
from .plan import CASSANDRA, KAFKA, Field, Input, Source

VALUE, RAW = Field("value", "STRING"), Field("raw", "STRING")


def read(spark: SparkSession, channel: Channel, step: int, source: Source) -> DataFrame | None:
    """Returns None for an optional source that has no data."""
    streaming = channel.plan.session.streaming
    if source.format in (KAFKA, CASSANDRA):
        rows = (spark.readStream if streaming else spark.read).format(source.format).options(**source.options).load()
        if source.format == CASSANDRA:
            return rows
        rows = rows.selectExpr("CAST(key AS STRING)", "CAST(value AS STRING)")
        return parse_value(rows, source) if source.columns else rows

    parts, absent = [], []
    for place in source.inputs:
        paths = [f"{place.path}/{folder}" for folder in place.folders] or [place.path]
        if streaming:  # a day's folder may be yet to come
            paths = [place.path + "/{" + ",".join(place.folders) + "}" if place.folders else place.path]
        elif place.folders:
            missing = {path for path in paths if not java.matches(spark, path)}
            absent += sorted(missing)
            paths = [path for path in paths if path not in missing]
        if paths:
            parts.append(Folder(spark, source, place, paths, streaming).read())
    if not parts and not source.optional:
        raise JobError("there is no folder " + absent[0] + (f", nor any up to {absent[-1]}" if absent[1:] else ""))
    channel.send("missing", step=step, folders=absent)
    return reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), parts) if parts else None


def parse_value(rows: DataFrame, source: Source) -> DataFrame:
    """Reads the JSON in the column value, and keeps its text as raw."""
    fields = [field for field in source.columns if field.name.lower() != RAW.name]
    kept = [F.col(quote(name)) for name in extras(rows, source, source.partition_key)]
    record = F.from_json(F.col("value").cast("string"), ddl(fields)).alias("_khl_record")
    return rows.select(record, F.col("value").cast("string").alias("raw"), *kept).select("_khl_record.*", "raw", *kept)


def extras(rows: DataFrame, source: Source, *names: str) -> list[str]:
    """Returns those of the names that the rows have and the sample record lacks."""
    sampled = {field.name.lower() for field in source.columns}
    return [name for name in names if name.lower() not in sampled and find(rows.schema, name)]


class Folder:
    """One of the inputs of a readFromFile."""

    def __init__(self, spark: SparkSession, source: Source, place: Input, paths: list[str], streaming: bool) -> None:
        self.spark, self.source, self.place, self.paths, self.streaming = spark, source, place, paths, streaming
        # Spark reads what is below a folder either as partitions or, if asked, as more files.
        self.options = {"recursiveFileLookup": "true"}
        if any("=" in folder for folder in place.folders):
            self.options = {"basePath": place.path}
        elif java.matches(spark, paths[0] + "/*=*") or (streaming and source.partition_key):
            self.options = {}
        self.options.update(source.options)

    def read(self) -> DataFrame:
        source = self.source
        schema = source.stored
        if source.format == "json" and source.columns and not schema:
            schema = self.json_schema()
        rows = self.stream(schema) if self.streaming else self.load(schema)
        if self.place.files:
            found = {unquote(uri.rsplit("/", 1)[-1]) for uri in rows.inputFiles()}
            if not found.issuperset(self.place.files):
                raise JobError("a bucket was compacted after the run had chosen it; run the job again")
        if source.derive:
            rows = rows.withColumns({name: F.expr(sql) for name, sql in source.derive.items()})
        if not source.columns or schema.startswith(ddl(source.columns)):
            return rows
        if source.format == "text" or source.stored or extras(rows, source, "value"):
            return parse_value(rows, source)
        return self.conform(rows)

    def load(self, schema: str) -> DataFrame:
        reader = self.spark.read.format(self.source.format).options(**self.options)
        return (reader.schema(schema) if schema else reader).load(self.paths)

    def json_schema(self) -> str:
        """Looks at one record, to see if it is wrapped in value, or carries raw. Inference would read them all."""
        fields = self.source.columns
        sampled = {field.name.lower() for field in fields}
        first = self.load(ddl([VALUE, RAW])).first() if java.matches(self.spark, self.paths[0]) else None
        if first and VALUE.name not in sampled and (first["value"] or "").lstrip().startswith("{"):
            return ddl([VALUE])
        return ddl([*fields, RAW] if first and RAW.name not in sampled and first["raw"] else fields)

    def stream(self, schema: str) -> DataFrame:
        """A stream must know its columns from the start, so it takes those of the files that are there."""
        try:
            known = self.load(schema).schema
        except AnalysisException:
            if not schema and not self.source.columns:
                raise
            known = self.spark.createDataFrame([], schema or ddl(self.source.columns)).schema
        if self.source.partition_key and not find(known, self.source.partition_key):
            known = known.add(self.source.partition_key, StringType())
        options = {"enforceSchema": "false", **self.options}  # so that a CSV header in another order is an error
        return self.spark.readStream.format(self.source.format).options(**options).schema(known).load(self.paths[0])

    def conform(self, rows: DataFrame) -> DataFrame:
        """Picks the sample's columns by name. Text, as all of a CSV file is, gets the sample's types."""
        picked = []
        for field in self.source.columns:
            found = find(rows.schema, field.name)
            value = F.col(quote(*found[0])) if found else F.lit(None).cast(field.type)
            if found and isinstance(found[1], StringType):
                value = F.from_json(value, field.type) if "<" in field.type else value.cast(field.type)
            picked.append(value.alias(field.name))
        return rows.select(*picked, *map(quote, extras(rows, self.source, RAW.name, self.source.partition_key)))
