package pipeline

func (e entry) cassandraOptions() (options map[string]string, table string) {
	e.require("cassandra.host", "cassandra.keyspace", "cassandra.table")
	options = map[string]string{"keyspace": e.text("cassandra.keyspace"), "table": e.text("cassandra.table")}
	e.copyTo(options, map[string]string{
		"spark.cassandra.connection.host": "cassandra.host",
		"spark.cassandra.connection.port": "cassandra.port",
	})
	if user := e.text("cassandra.username"); user != "" && e.require("cassandra.password") {
		password := e.get("cassandra.password").Text // its spaces count
		options["spark.cassandra.auth.username"], options["spark.cassandra.auth.password"] = user, password
		e.graph.noteSecret("password", password)
	}
	e.passTo(options, "cassandra.options", "")
	return options, options["keyspace"] + "." + options["table"]
}

func (e entry) readCassandra() []*Step {
	if e.req.Streaming {
		e.failf(e.at, "readFromCassandra cannot be part of a stream; run this job with --type batch")
	}
	options, table := e.cassandraOptions()
	return []*Step{{Role: Reader, Subject: table, work: work{Source: &source{Format: cassandraFormat, Options: options}}}}
}

func (e entry) cassandraWriter() *Step {
	options, table := e.cassandraOptions()
	if level := e.choice("cassandra.consistencyLevel",
		"ANY", "ONE", "TWO", "THREE", "QUORUM", "ALL", "LOCAL_ONE", "LOCAL_QUORUM", "EACH_QUORUM"); level != "" {
		options["spark.cassandra.output.consistency.level"] = level
	}
	return &Step{Role: Writer, Subject: table, identity: table, work: work{Sink: &sink{Format: cassandraFormat, Options: options}}}
}

func (e entry) writeCassandra() []*Step {
	s := e.cassandraWriter()
	to := s.work.Sink
	e.require("cassandra.saveMode")
	e.setMode(to, "cassandra.saveMode")
	switch {
	case e.req.Streaming:
		to.SaveMode = "append" // each batch updates its rows
	case to.SaveMode == "overwrite":
		to.Options["confirm.truncate"] = "true"
		e.warnf(e.pos("cassandra.saveMode"), "in a batch, this saveMode first empties the table %s; append updates rows in place", s.Subject)
	}
	return []*Step{s}
}

func (e entry) deleteFromCassandra() []*Step {
	s := e.cassandraWriter()
	s.work.Sink.Delete = true
	if e.req.Streaming {
		s.work.Sink.OutputMode = "update" // which every query allows
	}
	return []*Step{s}
}
