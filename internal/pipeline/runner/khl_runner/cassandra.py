"""Deletes rows, which Cassandra's connector offers only for RDDs, and only in the JVM."""

from __future__ import annotations

from itertools import takewhile

from pyspark.sql import DataFrame

from . import java
from .columns import quote
from .errors import JobError


def delete(rows: DataFrame, options: dict[str, str]) -> None:
    spark = rows.sparkSession
    jvm = java.classes(spark)
    library = jvm.com.datastax.spark.connector
    conf = spark.sparkContext._jsc.sc().getConf()
    for name, value in options.items():
        conf.set(name, value)
    connector = library.cql.CassandraConnector.apply(conf)
    keyspace, table = options["keyspace"], options["table"]

    definition = library.util.package.tableFromCassandra(connector, keyspace, table)
    primary = [definition.primaryKey().apply(i).columnName() for i in range(definition.primaryKey().size())]
    key = list(takewhile(rows.columns.__contains__, primary))
    # Part of a key deletes a whole range, so the query must have asked for exactly that.
    if key != primary and (len(key) < definition.partitionKey().size() or len(key) < len(rows.columns)):
        raise JobError(
            f"the rows must have the primary key ({', '.join(primary)}), or only a first part of it that "
            f"covers the partition key; they have {', '.join(rows.columns)}"
        )

    keys = rows.select([quote(name) for name in key]).persist()
    try:
        keys.count()  # an action on an RDD reports no counts
        library.japi.CassandraJavaUtil.javaFunctions(keys._jdf.rdd()).deleteFromCassandra(
            keyspace,
            table,
            getattr(getattr(library.writer, "SqlRowWriter$Factory$"), "MODULE$"),
            library.SomeColumns.seqToSomeColumns(jvm.PythonUtils.toSeq([])),  # whole rows, and not some cells
            library.SomeColumns.seqToSomeColumns(jvm.PythonUtils.toSeq(key)),
            library.writer.WriteConf.fromSparkConf(conf),
            connector,
        )
    finally:
        keys.unpersist()
