// Dataflow is Scribengin's Kafka-to-HDFS dataflow. It produces messages to
// input.topic, copies them through an operator into 8 partitions of segments, and
// counts them by reading each partition back with a named reader.
//
//	go run ./examples/dataflow -brokers HOSTS [-zookeeper HOSTS] [-messages N] [-yarn] [-shard I/N] [PROPERTY=VALUE...]
//
// With -yarn it submits itself, and the operator runs in map tasks. With -shard it
// loads only that share of the partitions, and leaves the reading to a run without.
//
// The properties, with their defaults:
//
//	dataflow.hdfsLocation=build/working/storage/hdfs/output
//	dataflow.hdfsRegistryPath=/storage/hdfs/output
//
// The first is the target. Unless it is a URL, it means what it would to hadoop fs.
// The second is where in ZooKeeper the progress and the readers' positions live.
// Without -zookeeper they live in the target.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kafkahadooploader/kafka-hadoop-loader/loader"
	"github.com/kafkahadooploader/kafka-hadoop-loader/output"
	"github.com/kafkahadooploader/kafka-hadoop-loader/yarn"
)

const (
	inputTopic  = "input.topic"
	parallelism = 8
	// quiet is how long a reader waits for a message before it takes its stream as read.
	quiet = 3 * time.Second

	location     = "dataflow.hdfsLocation"
	registryPath = "dataflow.hdfsRegistryPath"
)

// operator is where a real dataflow does its work.
var operator = &loader.Operator{
	Process: func(_ context.Context, r *loader.Record, out *loader.Emitter) error { return out.Write(r) },
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "dataflow:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	flags := flag.NewFlagSet("dataflow", flag.ExitOnError)
	brokers := flags.String("brokers", "", "Kafka's bootstrap `hosts`")
	zooKeeper := flags.String("zookeeper", "", "ZooKeeper's `hosts`, without a chroot")
	messages := flags.Int("messages", 10_000, "how many to produce first")
	onYARN := flags.Bool("yarn", false, "load on the Hadoop cluster")
	task := flags.Bool("task", false, "be one of the map tasks; Hadoop passes this")
	var shard loader.Shard
	flags.Var(&shard, "shard", "load only share `i/n`, counting from 0")
	switch err := flags.Parse(args); {
	case *task:
		return yarn.RunTask(ctx, operator, os.Stdin, out, os.Stderr)
	case err != nil || *brokers == "":
		return errors.Join(err, errors.New("name Kafka with -brokers"))
	}
	props, err := properties(flags.Args())
	if err != nil {
		return err
	}

	cfg := loader.Config{
		Topics:   []string{inputTopic},
		Brokers:  strings.Split(*brokers, ","),
		Group:    "dataflow",
		Target:   output.TargetConfig{URL: props[location]},
		Encoding: output.Encoding{Format: "segments"},
		Streams:  parallelism,
		Operator: operator,
		Shard:    shard,
	}
	if *zooKeeper != "" {
		if cfg.ZooKeeper, err = makeRegistry(*zooKeeper, props[registryPath]); err != nil {
			return err
		}
	}
	if err := produce(ctx, cfg.Brokers, *messages); err != nil {
		return fmt.Errorf("producing to %s: %w", inputTopic, err)
	}
	var summary *loader.Summary
	if *onYARN {
		summary, err = yarn.Run(ctx, cfg, yarn.Options{Args: []string{"-task"}})
	} else {
		summary, err = loader.Run(ctx, cfg)
	}
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "loaded %d messages into %s\n", summary.Records, summary.Target)
	if shard.Count > 1 {
		return nil
	}
	return readBack(ctx, cfg, out)
}

func properties(args []string) (map[string]string, error) {
	props := map[string]string{location: "build/working/storage/hdfs/output", registryPath: "/storage/hdfs/output"}
	for _, arg := range args {
		name, value, _ := strings.Cut(arg, "=")
		if props[name] == "" || value == "" {
			return nil, fmt.Errorf("%q is neither %s=PATH nor %s=PATH", arg, location, registryPath)
		}
		props[name] = value
	}
	return props, nil
}

// readBack reads the streams side by side.
func readBack(ctx context.Context, cfg loader.Config, out io.Writer) error {
	source, err := loader.OpenSource(ctx, cfg)
	if err != nil {
		return err
	}
	defer source.Close()
	streams, err := source.Streams(ctx)
	if err != nil {
		return err
	}
	counts := make([]int, len(streams))
	g, ctx := errgroup.WithContext(ctx)
	for i, stream := range streams {
		g.Go(func() (err error) {
			counts[i], err = count(ctx, stream, "reader-for-"+stream.Dir)
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return err
	}
	total := 0
	for i, stream := range streams {
		fmt.Fprintf(out, "%s: %d\n", stream.Dir, counts[i])
		total += counts[i]
	}
	fmt.Fprintf(out, "read %d messages\n", total)
	return nil
}

// count reads what is new to the named reader, and commits.
func count(ctx context.Context, stream loader.Stream, name string) (int, error) {
	reader, err := stream.Reader(ctx, loader.ReadOptions{Name: name})
	if err != nil {
		return 0, err
	}
	defer reader.Close()
	for n := 0; ; n++ {
		if _, err := reader.Next(ctx, quiet); errors.Is(err, io.EOF) {
			return n, reader.Commit(ctx)
		} else if err != nil {
			return n, err
		}
	}
}
