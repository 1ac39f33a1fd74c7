package servers

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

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

// hiveClasspath is classpath without the exclusions, and without
// asking the further repositories that Hive's poms name.
func (j jars) hiveClasspath() (string, error) {
	exclusions := "<exclusions>"
	for _, artifact := range hiveExclusions {
		group, name, _ := strings.Cut(artifact, ":")
		exclusions += "<exclusion><groupId>" + group + "</groupId><artifactId>" + name + "</artifactId></exclusion>"
	}
	pom := bytes.ReplaceAll(j.pom(), []byte("</dependency>"), []byte(exclusions+"</exclusions></dependency>"))

	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(pom)
	dir := filepath.Join(cache, fmt.Sprintf("hive-%x", sum[:4]))
	lib := filepath.Join(dir, "lib")
	if !exists(lib) {
		if err := keepToCentral(dir); err != nil {
			return "", err
		}
		if err := resolve(pom, lib); err != nil {
			return "", fmt.Errorf("fetching Hive: %w", err)
		}
	}
	return filepath.Join(lib, "*"), nil
}

// keepToCentral has Maven take an empty directory for every other repository,
// when it runs on the project in dir.
func keepToCentral(dir string) error {
	if err := os.MkdirAll(filepath.Join(dir, ".mvn"), 0o750); err != nil {
		return err
	}
	file := filepath.Join(dir, "settings.xml")
	mirror := "<settings><mirrors><mirror><id>none</id><mirrorOf>*,!central</mirrorOf><url>file://" +
		filepath.Join(dir, "none") + "</url></mirror></mirrors></settings>\n"
	if err := os.WriteFile(file, []byte(mirror), 0o600); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, ".mvn", "maven.config"), []byte("--global-settings="+file+"\n"), 0o600)
}
