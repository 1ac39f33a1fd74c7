-- Two days of files from this example's own directory. Druid must be on this machine.
INSERT INTO visits (time, page, country AS market, COUNT(*) AS visits, LONG_SUM(seconds), MAX(seconds) AS longest)
  FROM '../data/{YEAR}-{MONTH}-{DAY}/*.csv'
  WHERE interval BETWEEN '2024-03-10' AND '2024-03-12'
  BREAK BY 'day'
  ROLLUP('hour', 100000);

/* What the loader writes to HDFS, each day as soon as it is complete:

INSERT_HADOOP INTO clicks (timestamp, event, geo.country AS country, COUNT(*) AS clicks)
  FROM 'hdfs://namenode:8020/data/clicks/d={YEAR}-{MONTH}-{DAY}'
  WHERE interval BETWEEN '2024-03-10' AND '2100-01-01'
  BREAK BY 'day' FORMAT 'json' WAIT FOR SUCCESS;
*/
