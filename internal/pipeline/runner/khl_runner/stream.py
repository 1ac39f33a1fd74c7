"""Runs each writer as a streaming query with its own checkpoint, until told to stop."""

from __future__ import annotations

import json
import queue
import time
from collections import Counter

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.streaming.listener import QueryProgressEvent, StreamingQueryListener

from . import java, sinks, steps
from .channel import Channel
from .columns import unparsed_by_step
from .errors import JavaError, JobError, StepError, blame
from .metrics import Metrics
from .plan import KAFKA, Sink


class Writer:
    def __init__(self, spark: SparkSession, step: int, sink: Sink, rows: DataFrame) -> None:
        self.step, self.sink = step, sink
        self.name = "/".join(sink.checkpoint.split("/")[-2:])
        self.counts: Counter[str] = Counter()
        self.error: Exception | None = None
        self.resumed = java.matches(spark, sink.checkpoint + "/metadata")
        if not self.resumed and not sink.save_mode and sink.path and java.matches(spark, sink.path + "/_spark_metadata/*"):
            raise JobError(
                f"the folder was written by a stream whose checkpoint is not {sink.checkpoint}, and Spark would "
                "silently skip as many batches as it holds; restore the checkpoint, or name another output"
            )
        self.rows = sinks.prepare(rows, sink)

    def start(self) -> None:
        sink = self.sink
        writer = self.rows.writeStream.queryName(self.name).outputMode(sink.output_mode)
        if sink.trigger == "availableNow":
            writer = writer.trigger(availableNow=True)
        else:
            writer = writer.trigger(processingTime=sink.trigger)
        if sink.format == KAFKA:
            writer = writer.format(KAFKA).options(**sink.options)
        elif sink.path and not sink.save_mode:
            writer = writer.format(sink.format).options(**sink.options, path=sink.path)
            writer = writer.partitionBy(sink.partition_by) if sink.partition_by else writer
        else:
            writer = writer.foreachBatch(self.save)
        self.query = writer.option("checkpointLocation", sink.checkpoint).start()

    def save(self, rows: DataFrame, _batch: int) -> None:
        try:
            sinks.save(rows, self.sink)
        except Exception as error:
            self.error = error  # through the JVM it would come back as text
            raise

    def check(self) -> None:
        failure = self.query._jsq.exception()
        if failure.isDefined():
            raise StepError(self.step, 0, self.error or JavaError(failure.get()))

    def last_batch(self) -> int:
        progress = self.query._jsq.lastProgress()
        return int(progress.batchId()) if progress else -1


class Reports(StreamingQueryListener):
    def __init__(self) -> None:
        self.queue: queue.Queue[str] = queue.Queue()

    def onQueryProgress(self, event: QueryProgressEvent) -> None:
        self.queue.put(event.progress.json)

    def onQueryStarted(self, event: object) -> None:
        pass

    def onQueryTerminated(self, event: object) -> None:
        pass


def run(spark: SparkSession, channel: Channel) -> None:
    reports, metrics = Reports(), Metrics(spark, channel)
    spark.streams.addListener(reports)
    # All are built before any starts, so that a mistake in the last stops them all.
    writers: dict[str, Writer] = {}
    for step, sink, rows in steps.writers(spark, channel):
        with blame(step):
            writer = Writer(spark, step, sink, rows)
        writers[writer.name] = writer

    def publish() -> None:
        while not reports.queue.empty():
            text = reports.queue.get()
            name = json.loads(text)["name"]
            metrics.send(name, text)
            count(channel, writers[name], text)

    started = []
    try:
        for writer in writers.values():
            with blame(writer.step):
                writer.start()
            started.append(writer)
            channel.send("running", step=writer.step, resumed=writer.resumed)
        while any(writer.query.isActive for writer in started) and not channel.stopping.wait(0.25):
            publish()
            for writer in started:
                writer.check()
    finally:
        stop(started, channel.plan.session.abrupt)
        java.await_listeners(spark)
        publish()
        for writer in started:
            if writer.query._jsq.exception().isEmpty():
                channel.send("done", step=writer.step)
    for writer in started:
        writer.check()


def count(channel: Channel, writer: Writer, text: str) -> None:
    report = json.loads(text)
    if "addBatch" not in report["durationMs"]:  # it only looked for data
        return
    observed = Counter({name: row["n"] for name, row in report.get("observedMetrics", {}).items()})
    late = sum(operator["numRowsDroppedByWatermark"] for operator in report["stateOperators"])
    channel.send("batch", step=writer.step, rows=observed[sinks.WRITTEN], late=late)
    writer.counts += observed
    for source, unparsed in unparsed_by_step(writer.counts).items():
        channel.send("unparsed", step=source, rows=unparsed)


def stop(writers: list[Writer], abrupt: bool) -> None:
    """Stops each query once the batch that it is in has been committed."""
    waiting = {writer: writer.last_batch() for writer in writers}
    while waiting:
        for writer, batch in list(waiting.items()):
            query = writer.query
            if abrupt or not query.isActive or not query.status["isTriggerActive"] or writer.last_batch() != batch:
                query.stop()
                del waiting[writer]
        time.sleep(0.02)
