"""Shapes rows for Kafka, Cassandra and files, and saves one batch of them."""

from __future__ import annotations

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, BinaryType, MapType, StructType

from . import cassandra, java
from .columns import column, quote
from .errors import JobError
from .plan import CASSANDRA, KAFKA, Sink

WRITTEN = "written"


def prepare(rows: DataFrame, sink: Sink) -> DataFrame:
    """Returns the rows as they are to be stored, counted under the name WRITTEN."""
    if sink.format == KAFKA:
        value = as_message(rows, "topicValue", sink.value) if sink.value else F.to_json(F.struct("*"))
        key = as_message(rows, "topicKey", sink.key) if sink.key else F.lit(None).cast("string")
        if sink.key_suffix:
            key = F.concat(key.cast("string"), F.lit("^"), F.expr("uuid()"))
        rows = rows.select(key.alias("key"), value.alias("value"))
    elif sink.format == CASSANDRA:
        rows = rows.select([F.col(quote(name)).alias(name.lower()) for name in rows.columns if name != "raw"])
    return rows.observe(WRITTEN, F.count(F.lit(1)).alias("n"))


def as_message(rows: DataFrame, role: str, name: str) -> Column:
    value, kind = column(rows, role, name)
    if isinstance(kind, (StructType, ArrayType, MapType)):
        return F.to_json(value)
    return value if isinstance(kind, BinaryType) else value.cast("string")


def mixes_files(spark: SparkSession, sink: Sink) -> bool:
    """Reports whether the folder is to have both files that a stream's log lists and files that it does not."""
    if not sink.path or sink.save_mode not in ("", "append"):
        return False
    has_log = java.matches(spark, sink.path + "/_spark_metadata")
    return has_log if sink.save_mode else not has_log and java.matches(spark, sink.path + "/[^_.]*")


def save(rows: DataFrame, sink: Sink) -> bool:
    """Returns False if saveMode ignore has left the destination as it was."""
    if sink.delete:
        cassandra.delete(rows, sink.options)
        return True
    mode, spark = sink.save_mode, rows.sparkSession
    if mode in ("ignore", "errorifexists"):  # which Cassandra's connector does not know
        if sink.path:
            taken = java.matches(spark, sink.path)
        else:
            taken = not spark.read.format(sink.format).options(**sink.options).load().isEmpty()
        if taken and mode == "ignore":
            return False
        if taken:
            raise JobError("there is data already, and saveMode is errorifexists")
        mode = mode if sink.path else "append"
    writer = rows.write.format(sink.format).options(**sink.options).mode(mode)
    (writer.partitionBy(sink.partition_by) if sink.partition_by else writer).save(sink.path or None)
    return True
