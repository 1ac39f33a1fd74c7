package servers

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// Druid is a cluster that can ingest text, Parquet and Avro, from HDFS and from
// the local disk. Its tasks are threads of one indexer, and cost no JVM each.
type Druid struct {
	// These are host:port. The coordinator is the overlord too.
	Overlord, Coordinator, Broker string

	// Nodes are the coordinator, the broker, the historical and the indexer.
	Nodes []*Process
}

// Druid returns the set's Druid cluster, which uses the set's ZooKeeper.
func (s *Set) Druid() (*Druid, error) { return lazily(s, "druid", s.startDruid) }

func (s *Set) startDruid() (*Druid, error) {
	h, err := s.newHome("druid", 5)
	if err != nil {
		return nil, err
	}
	lib, err := installDruid(h.path("extensions"))
	if err != nil {
		return nil, err
	}
	zk, err := s.ZooKeeper()
	if err != nil {
		return nil, err
	}
	if err := writeDruidConf(h, zk.Addr); err != nil {
		return nil, err
	}

	d := &Druid{Overlord: h.addrs[0], Coordinator: h.addrs[0], Broker: h.addrs[1]}
	for i, role := range []string{"coordinator", "broker", "historical", "indexer"} {
		_, port, _ := net.SplitHostPort(h.addrs[i])
		options := []string{
			"-Ddruid.plaintextPort=" + port, "-Duser.timezone=UTC", "-Djava.io.tmpdir=" + h.path("tmp"),
			"-Dderby.stream.error.file=" + h.path("derby.log"),                      // or it goes in the working directory
			"-Daws.region=us-east-1", "-Dcom.amazonaws.sdk.disableEc2Metadata=true", // or it looks for Amazon
		}
		for _, pkg := range []string{"java.lang", "java.io", "java.nio", "sun.nio.ch", "jdk.internal.ref", "jdk.internal.misc"} {
			options = append(options, "--add-opens=java.base/"+pkg+"=ALL-UNNAMED")
		}
		if role == "historical" {
			options = append(options, fmt.Sprintf(`-Ddruid.segmentCache.locations=[{"path":%q,"maxSize":"10g"}]`, h.path("cache")))
		}
		classpath := h.path("conf") + string(filepath.ListSeparator) + filepath.Join(lib, "*")
		node, err := s.newProcess("druid-"+role, h, h.addrs[i],
			s.java(768, classpath, slices.Concat(options, []string{"org.apache.druid.cli.Main", "server", role})...))
		if err != nil {
			return nil, err
		}
		node.ready = func() error { return node.logged("Successfully started lifecycle [module]") }
		d.Nodes = append(d.Nodes, node)
	}
	var starts errgroup.Group
	for _, node := range d.Nodes {
		starts.Go(func() error { return startSlowly(node) })
	}
	if err := starts.Wait(); err != nil {
		return nil, err
	}
	if err := poll(func() error { return d.knows("indexer/v1/workers", h.addrs[3]) }); err != nil {
		return nil, err
	}
	return d, poll(func() error { return d.knows("coordinator/v1/servers", h.addrs[2]) })
}

// startSlowly is Start with more patience, since Druid is the slowest server to start.
func startSlowly(p *Process) error {
	if err := p.launch(); err != nil {
		return err
	}
	for deadline := time.Now().Add(3 * patience); p.running() && p.ready() != nil && time.Now().Before(deadline); {
		time.Sleep(250 * time.Millisecond)
	}
	if !p.running() {
		log, _ := os.ReadFile(p.LogFile)
		return fmt.Errorf("starting %s: it exited; its log ends:\n%s", p.name, tail(string(log)))
	}
	return p.Start()
}

func writeDruidConf(h home, zooKeeper string) error {
	for _, dir := range []string{"conf", "tmp"} {
		if err := os.Mkdir(h.path(dir), 0o750); err != nil {
			return err
		}
	}
	host, derbyPort, _ := net.SplitHostPort(h.addrs[4])
	err := settings{
		"druid.host":                        host,
		"druid.bindOnHost":                  "true",
		"druid.zk.service.host":             zooKeeper,
		"druid.zk.service.sessionTimeoutMs": "60000",
		"druid.extensions.directory":        h.path("extensions"),
		"druid.extensions.loadList":         `["hdfs", "tables"]`,

		"druid.metadata.storage.connector.host":       host,
		"druid.metadata.storage.connector.port":       derbyPort,
		"druid.metadata.storage.connector.connectURI": "jdbc:derby://" + h.addrs[4] + "/memory:druid;create=true",
		"druid.storage.type":                          "local",
		"druid.storage.storageDirectory":              h.path("segments"),

		"druid.coordinator.asOverlord.enabled":         "true",
		"druid.coordinator.asOverlord.overlordService": "druid/overlord",
		"druid.indexer.storage.type":                   "metadata",
		"druid.indexer.logs.directory":                 h.path("task-logs"),
		"druid.indexer.task.baseDir":                   h.path("tmp"),
		"druid.worker.capacity":                        "4",

		// The defaults are a minute or more.
		"druid.indexer.queue.startDelay":      "PT0S",
		"druid.coordinator.startDelay":        "PT1S",
		"druid.coordinator.period":            "PT1S",
		"druid.manager.segments.pollDuration": "PT1S",
		"druid.manager.rules.pollDuration":    "PT5S",

		"druid.processing.buffer.sizeBytes":      "16MiB",
		"druid.processing.numThreads":            "2",
		"druid.processing.numMergeBuffers":       "2",
		"druid.server.http.numThreads":           "20",
		"druid.lookup.enableLookupSyncOnStartup": "false",
	}.writeProperties(h.path("conf/common.runtime.properties"))
	if err != nil {
		return err
	}
	return settings{
		"appender.c.type":              "Console",
		"appender.c.name":              "c",
		"appender.c.layout.type":       "PatternLayout",
		"appender.c.layout.pattern":    "%d %p %c{1} %m%n",
		"rootLogger.level":             "INFO",
		"rootLogger.appenderRef.c.ref": "c",
	}.writeProperties(h.path("conf/log4j2.properties"))
}

// knows returns nil once one of the coordinator's lists has a node's address.
func (d *Druid) knows(list, addr string) error {
	client := http.Client{Timeout: 5 * time.Second} // a starting overlord accepts, and hangs
	resp, err := client.Get("http://" + d.Coordinator + "/druid/" + list)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err == nil && !strings.Contains(string(body), addr) {
		return fmt.Errorf("%s lacks %s: %.300s", list, addr, body)
	}
	return err
}
