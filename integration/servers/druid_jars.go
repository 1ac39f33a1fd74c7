package servers

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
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
		lib, err := b.fetch()
		if err != nil {
			return "", err
		}
		if err := os.Symlink(lib, filepath.Join(extensions, name)); err != nil {
			return "", err
		}
	}
	return druidServer.fetch()
}

// fetch returns the directory of the bundle's jars.
func (b druidBundle) fetch() (string, error) {
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	exclusions := "<exclusions>"
	for _, e := range b.excluded {
		group, name, _ := strings.Cut(e, ":")
		exclusions += fmt.Sprintf("<exclusion><groupId>%s</groupId><artifactId>%s</artifactId></exclusion>", group, name)
	}
	pom := []byte(strings.ReplaceAll(string(b.pom()), "</dependency>", exclusions+"</exclusions></dependency>"))
	sum := sha256.Sum256(pom)
	dir := filepath.Join(cache, fmt.Sprintf("%s-%x", strings.Split(b.jars[0], ":")[1], sum[:4]))
	lib := filepath.Join(dir, "lib")
	if exists(lib) {
		return lib, nil
	}
	if err := centralOnly(dir); err != nil {
		return "", err
	}
	if err := resolve(pom, lib); err != nil {
		return "", fmt.Errorf("fetching %s: %w", b.jars[0], err)
	}
	return lib, nil
}

// centralOnly keeps Maven, for the project in dir, from asking the other
// repositories that Druid's poms name.
func centralOnly(dir string) error {
	if err := os.MkdirAll(filepath.Join(dir, ".mvn"), 0o750); err != nil {
		return err
	}
	file := filepath.Join(dir, "settings.xml")
	const mirror = `<settings><mirrors><mirror><id>none</id><mirrorOf>*,!central</mirrorOf><url>file:///nonexistent</url></mirror></mirrors></settings>`
	if err := os.WriteFile(file, []byte(mirror), 0o600); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, ".mvn", "maven.config"), []byte("--global-settings="+file+"\n"), 0o600)
}
