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

// A druidRelease is a version of the server, and extensions that work with it.
type druidRelease struct {
	version    string
	extensions map[string]druidBundle
}

var (
	// Maven Central lacks the extensions of version 33. These older ones work with it.
	druidWithInputs = druidRelease{"33.0.0", map[string]druidBundle{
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
	}}
	// Its druid-basic-security is too old for 33.
	druidWithSecurity = druidRelease{"28.0.0", map[string]druidBundle{
		"users": {jars{"org.apache.druid.extensions:druid-basic-security:27.0.0"}, []string{"*:*"}},
		"tls":   {jars{"org.apache.druid.extensions:simple-client-sslcontext:0.23.0"}, []string{"*:*"}},
	}}
)

// install puts the extensions in a directory, all of which Druid then loads, and
// returns that of Druid's own jars.
func (r druidRelease) install(dir string) (string, error) {
	if err := os.Mkdir(dir, 0o750); err != nil {
		return "", err
	}
	for name, b := range r.extensions {
		lib, err := b.fetch(b.excluded)
		if err != nil {
			return "", err
		}
		if err := os.Symlink(lib, filepath.Join(dir, name)); err != nil {
			return "", err
		}
	}
	return jars{"org.apache.druid:druid-services:" + r.version}.fetch([]string{"org.hyperic:*"})
}
