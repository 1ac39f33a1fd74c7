package main

import "github.com/kafkahadooploader/kafka-hadoop-loader/loader"

// securityFlags are the options for logging in to Kafka and ZooKeeper.
func securityFlags(*loader.Config) []*option { return nil }
