package servers

import (
	"os"
	"path/filepath"
)

// A druidBundle is jars less some of their dependencies, given as group:artifact.
type druidBundle struct {
	jars
	excluded []string
}

var (
	druidServer = druidBundle{jars{"org.apache.druid:druid-services:33.0.0"}, []string{"org.hyperic:*"}}

	// Maven Central lacks the extensions of version 33. These older ones work with it.
	druidExtensions = map[string]druidBundle{
		"hdfs": {
			jars{"org.apache.druid.extensions:druid-hdfs-storage:29.0.0"},
			[]string{"org.apache.druid:*", "com.amazonaws:*", "org.slf4j:*", "org.apache.hadoop:hadoop-aws"},
		},
		"tables": {jars{
			"org.apache.druid.extensions:druid-parquet-extensions:0.20.0", "org.apache.druid.extensions:druid-avro-extensions:0.20.0",
			"org.apache.parquet:parquet-avro:1.13.1", "org.apache.parquet:parquet-column:1.13.1", "org.apache.parquet:parquet-common:1.13.1",
			"org.apache.parquet:parquet-encoding:1.13.1", "org.apache.parquet:parquet-format-structures:1.13.1",
			"org.apache.parquet:parquet-hadoop:1.13.1", "org.apache.parquet:parquet-jackson:1.13.1",
			"org.apache.avro:avro:1.11.1", "io.airlift:aircompressor:0.21", "commons-pool:commons-pool:1.6",
			"org.schemarepo:schema-repo-api:0.1.3", "org.schemarepo:schema-repo-avro:0.1.3",
			"org.schemarepo:schema-repo-client:0.1.3", "org.schemarepo:schema-repo-common:0.1.3",
			"org.apache.hadoop:hadoop-client-api:3.3.6", "org.apache.hadoop:hadoop-client-runtime:3.3.6",
		}, []string{"*:*"}},
	}
)

// installDruid puts the extensions in a directory, and returns that of Druid's own jars.
func installDruid(extensions string) (string, error) {
	if err := os.Mkdir(extensions, 0o750); err != nil {
		return "", err
	}
	for name, b := range druidExtensions {
		lib, err := b.fetch(b.excluded)
		if err != nil {
			return "", err
		}
		if err := os.Symlink(lib, filepath.Join(extensions, name)); err != nil {
			return "", err
		}
	}
	return druidServer.fetch(druidServer.excluded)
}
