"""The job of BenchmarkAMillionRows, as one would write it in PySpark."""

import sys

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

broker, topic, output = sys.argv[1:]
spark = SparkSession.builder.config("spark.sql.session.timeZone", "UTC").getOrCreate()
spark.sparkContext.setLogLevel("WARN")
schema = "SM STRUCT<action: STRING, autoTemplate: BOOLEAN, licenses: ARRAY<STRING>, orgId: STRING>, id BIGINT, timeRcvd STRING"
records = spark.read.format("kafka").option("kafka.bootstrap.servers", broker).option("subscribe", topic).load()
events = records.select(F.from_json(F.col("value").cast("string"), schema).alias("e"), F.col("value").cast("string").alias("raw"))
events.select("e.*", "raw").withColumn("timeRcvd", F.try_to_timestamp("timeRcvd")).createOrReplaceTempView("events")
spark.sql("""
    SELECT concat_ws("/", id, license) AS dataId,
           coalesce(date_format(timeRcvd, "yyyy-MM-dd"), "unknown") AS pdate,
           split(license, '_')[0] AS kind,
           CASE WHEN SM.autoTemplate THEN "AUTO" ELSE "MANUAL" END AS assigned,
           SM.orgId AS orgId,
           raw
    FROM events LATERAL VIEW explode(SM.licenses) t AS license
    WHERE SM.action = "ADD"
""").write.mode("overwrite").parquet(output)
