"""What only the JVM's side of Spark offers."""

from __future__ import annotations

from py4j.java_gateway import JavaObject, JVMView
from pyspark.sql import SparkSession


def classes(spark: SparkSession) -> JVMView:
    return spark.sparkContext._jvm


def matches(spark: SparkSession, pattern: str) -> bool:
    """Reports whether a path or glob names anything, on any of Hadoop's file systems."""
    path = classes(spark).org.apache.hadoop.fs.Path(pattern)
    return bool(path.getFileSystem(session(spark).sessionState().newHadoopConf()).globStatus(path))


def session(spark: SparkSession) -> JavaObject:
    return spark._jsparkSession


def await_listeners(spark: SparkSession) -> None:
    """Returns once the listeners have heard of all that has happened."""
    spark.sparkContext._jsc.sc().listenerBus().waitUntilEmpty(60_000)
