package servers

const hiveVersion = "4.0.1"

var hiveJars = jars{
	"org.apache.hive:hive-service:" + hiveVersion,
	"org.apache.hive:hive-exec:" + hiveVersion,
	"org.apache.hive:hive-standalone-metastore-server:" + hiveVersion,
	"org.apache.hadoop:hadoop-client:3.3.6",
	"org.apache.hadoop:hadoop-hdfs:3.3.6",
	"commons-collections:commons-collections:3.2.2",
	"at.yawk.lz4:lz4-java:1.10.1",
}

var beelineJars = jars{
	"org.apache.hive:hive-beeline:3.1.3",
	"org.apache.hadoop:hadoop-common:3.3.6",
}

// hiveExclusions are not in Maven's main repository, or clash with the rest.
var hiveExclusions = []string{
	"org.apache.hbase:*", "org.pentaho:*", "jdk.tools:*", "net.shibboleth.tool:*", "ch.qos.reload4j:*",
	"org.slf4j:slf4j-reload4j", "org.slf4j:slf4j-log4j12",
	"org.apache.hadoop:hadoop-client-api", "org.apache.hadoop:hadoop-yarn-server-resourcemanager",
}
