package servers

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// jars are Maven artifacts, as group:artifact:version, that share a classpath.
type jars []string

var (
	// Kafka 3.9 is the last that registers in ZooKeeper, and brings its jars.
	kafka3Jars = jars{
		"org.apache.kafka:kafka_2.13:3.9.2",
		"org.slf4j:slf4j-simple:1.7.36",
	}
	kafka4Jars = jars{
		"org.apache.kafka:kafka_2.13:4.4.0",
		"org.apache.kafka:kafka-tools:4.4.0",
		"org.slf4j:slf4j-simple:1.7.36",
	}
	hadoopJars = jars{
		"org.apache.hadoop:hadoop-hdfs:3.4.2",
		"org.apache.hadoop:hadoop-hdfs-client:3.4.2",
		"org.apache.hadoop:hadoop-common:3.4.2",
		"at.yawk.lz4:lz4-java:1.10.1",
	}
)

// classpath returns the artifacts and their dependencies as a classpath entry.
func (j jars) classpath(excluded ...string) (string, error) {
	lib, err := j.fetch(excluded)
	return filepath.Join(lib, "*"), err
}

// fetch returns a directory of the artifacts and their dependencies, less those
// excluded as group:artifact. The first call on a machine has Maven fill it.
func (j jars) fetch(excluded []string) (string, error) {
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	pom := j.pom(excluded)
	sum := sha256.Sum256(pom)
	_, first, _ := strings.Cut(j[0], ":")
	dir := filepath.Join(cache, fmt.Sprintf("%s-%x", strings.ReplaceAll(first, ":", "-"), sum[:4]))
	lib := filepath.Join(dir, "lib")
	if exists(lib) {
		return lib, nil
	}
	if len(excluded) > 0 {
		if err := centralOnly(dir); err != nil {
			return "", err
		}
	}
	if err := resolve(pom, lib); err != nil {
		return "", fmt.Errorf("fetching %s: %w", j[0], err)
	}
	return lib, nil
}

// centralOnly keeps Maven, for the project in dir, from asking the other
// repositories that Hive's and Druid's poms name.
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

// resolve makes lib appear whole or not at all.
func resolve(pom []byte, lib string) error {
	lock, err := lockMaven()
	if err != nil {
		return err
	}
	defer lock.Close()
	if exists(lib) {
		return nil
	}

	dir := filepath.Dir(lib)
	partial, pomFile := filepath.Join(dir, "partial"), filepath.Join(dir, "pom.xml")
	if err := os.RemoveAll(partial); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	if err := os.WriteFile(pomFile, pom, 0o600); err != nil {
		return err
	}
	if err := mvn(context.Background(), pomFile, "dependency:copy-dependencies",
		"-DincludeScope=runtime", "-DoutputDirectory="+partial); err != nil {
		return err
	}
	return os.Rename(partial, lib)
}

// Maven runs goals on a project, in turn with this package's own downloads.
func Maven(ctx context.Context, pomFile string, goals ...string) error {
	lock, err := lockMaven()
	if err != nil {
		return err
	}
	defer lock.Close()
	return mvn(ctx, pomFile, goals...)
}

func mvn(ctx context.Context, pomFile string, args ...string) error {
	_, err := Run(ctx, append([]string{"mvn", "--quiet", "--batch-mode", "--file", pomFile}, args...)...)
	return err
}

// lockMaven lets one Maven run at a time, across processes, because its local
// repository is not safe for more.
func lockMaven() (io.Closer, error) {
	cache, err := cacheDir()
	if err != nil {
		return nil, err
	}
	lock, err := os.Create(filepath.Join(cache, "maven.lock"))
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		_ = lock.Close()
		return nil, err
	}
	return lock, nil
}

func cacheDir() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	cache = filepath.Join(cache, "kafka-hadoop-loader")
	return cache, os.MkdirAll(cache, 0o750)
}

func (j jars) pom(excluded []string) []byte {
	var exclusions []byte
	for _, artifact := range excluded {
		group, name, _ := strings.Cut(artifact, ":")
		exclusions = fmt.Appendf(exclusions, "<exclusion><groupId>%s</groupId><artifactId>%s</artifactId></exclusion>", group, name)
	}
	if exclusions != nil {
		exclusions = fmt.Appendf(nil, "<exclusions>%s</exclusions>", exclusions)
	}
	pom := []byte("<project><modelVersion>4.0.0</modelVersion>\n" +
		"<groupId>test</groupId><artifactId>servers</artifactId><version>1</version>\n<dependencies>\n")
	for _, artifact := range j {
		c := strings.Split(artifact, ":")
		pom = fmt.Appendf(pom, "<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version>%s</dependency>\n",
			c[0], c[1], c[2], exclusions)
	}
	return append(pom, "</dependencies></project>\n"...)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
