"""Runs the writers of a batch, one after another."""

from __future__ import annotations

import threading
from collections import Counter
from contextlib import contextmanager
from typing import ClassVar, Iterator

from py4j.java_gateway import JavaObject
from pyspark.java_gateway import ensure_callback_server_started
from pyspark.sql import SparkSession

from . import java, sinks, steps
from .channel import Channel
from .columns import unparsed_by_step
from .errors import JobError, blame


class Counts:
    """Hears of the observed counts. An Observation would wait for ever on one that the optimizer has dropped."""

    def __init__(self) -> None:
        self.seen: Counter[str] = Counter()

    def onSuccess(self, _action: str, execution: JavaObject, _nanoseconds: int) -> None:
        metrics = execution.observedMetrics().iterator()
        while metrics.hasNext():
            metric = metrics.next()
            self.seen[metric._1()] = max(self.seen[metric._1()], metric._2().getLong(0))

    def onFailure(self, _action: str, _execution: JavaObject, _error: JavaObject) -> None:
        pass

    class Java:
        implements: ClassVar[list[str]] = ["org.apache.spark.sql.util.QueryExecutionListener"]


def run(spark: SparkSession, channel: Channel) -> None:
    counts = Counts()
    ensure_callback_server_started(spark.sparkContext._gateway)  # type: ignore[no-untyped-call]
    java.session(spark).listenerManager().register(counts)
    watch = Watch(spark, channel)
    with watch.running():
        for step, sink, rows in steps.writers(spark, channel):
            if channel.stopping.is_set():
                raise JobError("interrupted")
            channel.send("running", step=step)
            watch.step = step
            with blame(step):
                saved = sinks.save(sinks.prepare(rows, sink), sink)
            java.await_listeners(spark)
            channel.send("done" if saved else "skipped", step=step, rows=counts.seen[sinks.WRITTEN])
            for source, unparsed in unparsed_by_step(counts.seen).items():
                channel.send("unparsed", step=source, rows=unparsed)
            counts.seen.clear()


class Watch:
    """Reports how far Spark's tasks are, and cancels them on a request to stop."""

    def __init__(self, spark: SparkSession, channel: Channel) -> None:
        self.context, self.channel = spark.sparkContext, channel
        self.step = 0
        self.over = threading.Event()

    @contextmanager
    def running(self) -> Iterator[None]:
        thread = threading.Thread(target=self.follow, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self.over.set()
            thread.join()

    def follow(self) -> None:
        tracker = self.context.statusTracker()
        while not self.over.wait(1):
            if self.channel.stopping.is_set():
                self.context.cancelAllJobs()
            stages = [stage for stage in map(tracker.getStageInfo, tracker.getActiveStageIds()) if stage]
            done, tasks = sum(stage.numCompletedTasks for stage in stages), sum(stage.numTasks for stage in stages)
            self.channel.send("tasks", step=self.step, tasks_done=done, tasks=tasks)
