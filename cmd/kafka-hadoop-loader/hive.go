package main

import (
	"context"

	"github.com/kafkahadooploader/kafka-hadoop-loader/loader"
)

// A registrar makes what a load publishes a table in Hive.
type registrar struct{}

func (*registrar) flags() group { return group{title: "Hive"} }

// check runs before each load, and refuses one that could not be registered.
func (*registrar) check(context.Context, loader.Config) error { return nil }

// register runs after each load that had a plan, also a dry or a failed one. The
// report's data goes under "hive" in the JSON, and its text below the summary.
func (*registrar) register(context.Context, loader.Config, *loader.Summary) (report, error) {
	return report{}, nil
}
