package servers

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// installDruid puts the extensions in a directory, and returns that of Druid's own jars.
func installDruid(extensions string) (string, error) {
	lib, err := druidJars("org.apache.druid:druid-services:33.0.0", "org.hyperic:*")
	if err != nil {
		return "", err
	}
	// Maven Central lacks the extension of version 33, and this one works with it.
	hdfs, err := druidJars("org.apache.druid.extensions:druid-hdfs-storage:29.0.0",
		"org.apache.druid:*", "com.amazonaws:*", "org.slf4j:*", "org.apache.hadoop:hadoop-aws")
	if err != nil {
		return "", err
	}
	if err := os.Mkdir(extensions, 0o750); err != nil {
		return "", err
	}
	return lib, os.Symlink(hdfs, filepath.Join(extensions, "druid-hdfs-storage"))
}

// druidJars returns a directory with an artifact and its dependencies, less
// those excluded, which are given as group:artifact.
func druidJars(artifact string, excluded ...string) (string, error) {
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	exclusions := "<exclusions>"
	for _, e := range excluded {
		group, name, _ := strings.Cut(e, ":")
		exclusions += fmt.Sprintf("<exclusion><groupId>%s</groupId><artifactId>%s</artifactId></exclusion>", group, name)
	}
	pom := []byte(strings.Replace(string(jars{artifact}.pom()), "</dependency>", exclusions+"</exclusions></dependency>", 1))
	sum := sha256.Sum256(pom)
	dir := filepath.Join(cache, fmt.Sprintf("%s-%x", strings.Split(artifact, ":")[1], sum[:4]))
	lib := filepath.Join(dir, "lib")
	if exists(lib) {
		return lib, nil
	}
	if err := centralOnly(dir); err != nil {
		return "", err
	}
	if err := resolve(pom, lib); err != nil {
		return "", fmt.Errorf("fetching %s: %w", artifact, err)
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
