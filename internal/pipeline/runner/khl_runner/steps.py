"""Builds the DataFrame of each reader and query, and hands each writer its rows."""

from __future__ import annotations

from typing import Iterator

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from . import sinks, sources
from .channel import Channel
from .columns import find, lacking, quote, with_time
from .errors import JobError, blame
from .plan import Sink, Step

MIXED = "Spark will read only the stream's files here, which _spark_metadata lists; give the stream its own output"


def writers(spark: SparkSession, channel: Channel) -> Iterator[tuple[int, Sink, DataFrame]]:
    """Goes through the steps in order. A later one may read what the caller has written meanwhile."""
    frames: dict[int, DataFrame] = {}
    kept: dict[int, list[DataFrame]] = {}
    for step in channel.plan.steps:
        rows = frames.get(step.input)
        with blame(step.id):
            if step.source:
                rows = sources.read(spark, channel, step.id, step.source)
                rows = rows and finish(channel, step, rows, had_time=False)
            elif step.statements and (rows or not step.input):
                rows = query(spark, channel, step, rows)
            elif step.sink and rows and sinks.mixes_files(spark, step.sink):
                channel.send("warning", message=step.sink.path, causes=[MIXED])
        if rows is None:
            channel.send("skipped", step=step.id)
        elif step.sink:
            yield step.id, step.sink, rows
        else:
            frames[step.id] = rows
            if step.keep_until:
                kept.setdefault(step.keep_until, []).append(rows.persist())
        for done in reversed(kept.pop(step.id, [])):
            done.unpersist()


def query(spark: SparkSession, channel: Channel, step: Step, rows: DataFrame | None) -> DataFrame:
    had_time = False
    if rows:
        had_time = bool(find(rows.schema, step.time_field))
        rows = watermarked(channel, step, rows, 0)
        define("SOURCE_VIEW", rows)
    for number, statement in enumerate(step.statements, 1):
        with blame(step.id, number):
            if statement.distinct and rows:
                rows = rows.dropDuplicates(statement.distinct)
            else:
                result = spark.sql(statement.sql)
                rows = rows if rows and statement.command else result
            if statement.view and number < len(step.statements):
                rows = watermarked(channel, step, rows, number)
            if statement.view:
                define(statement.view, rows)
    assert rows is not None  # a file has at least one statement
    if step.watermark and "EventTimeWatermark" not in rows._jdf.queryExecution().analyzed().toString():
        raise JobError(f"aggregatePeriod needs a time in the column {step.event_time}, in SOURCE_VIEW or in a view")
    return finish(channel, step, rows, had_time)


def define(view: str, rows: DataFrame) -> None:
    # Replacing a view drops the cache of the very same plan, so a view gets a plan of its own.
    rows.where(F.lit(True)).createOrReplaceTempView(quote(view))


def watermarked(channel: Channel, step: Step, rows: DataFrame, place: int) -> DataFrame:
    """Gives the step's event time its type and, in a stream, its watermark, unless it has them."""
    rows = with_time(rows, step.event_time, channel.plan.session.parse_time, f"{step.id} {place}")
    for field in rows.schema if step.watermark else []:
        if field.name.lower() == step.event_time.lower() and "spark.watermarkDelayMs" not in field.metadata:
            return rows.withWatermark(quote(field.name), step.watermark)
    return rows


def finish(channel: Channel, step: Step, rows: DataFrame, had_time: bool) -> DataFrame:
    if step.time_field and not had_time and not find(rows.schema, step.time_field):
        raise lacking(rows, "timeStampField", step.time_field)
    return with_time(rows, step.time_field, channel.plan.session.parse_time, f"{step.id} result")
