"""What only the JVM's side of Spark offers."""

from __future__ import annotations

from py4j.java_gateway import JavaObject, JVMView
from pyspark.sql import SparkSession


def classes(spark: SparkSession) -> JVMView:
    return spark.sparkContext._jvm


def _locate(spark: SparkSession, name: str) -> tuple[JavaObject, JavaObject]:
    path = classes(spark).org.apache.hadoop.fs.Path(name)
    return path.getFileSystem(session(spark).sessionState().newHadoopConf()), path


def qualified(spark: SparkSession, name: str) -> str:
    """Returns a path as a URL that means the same on every executor."""
    files, path = _locate(spark, name)
    return str(files.makeQualified(path).toString())


def matches(spark: SparkSession, pattern: str) -> bool:
    """Reports whether a path or glob names anything, on any of Hadoop's file systems."""
    files, path = _locate(spark, pattern)
    return bool(files.globStatus(path))


def add_codecs(spark: SparkSession, codecs: list[str]) -> None:
    """Keeps the cluster's own, without which its files would be read as they are packed."""
    key, hadoop = "io.compression.codecs", spark.sparkContext._jsc.hadoopConfiguration()
    hadoop.set(key, ",".join([*hadoop.getTrimmedStringCollection(key), *codecs]))


def session(spark: SparkSession) -> JavaObject:
    return spark._jsparkSession


def await_listeners(spark: SparkSession) -> None:
    """Returns once the listeners have heard of all that has happened."""
    spark.sparkContext._jsc.sc().listenerBus().waitUntilEmpty(60_000)
