package pipeline

import (
	"cmp"
	"os"
	"strings"

	"github.com/kafkahadooploader/kafka-hadoop-loader/internal/usage"
)

var fileFormats = []string{"json", "csv", "text", "parquet", "orc", "avro", "xml", "binaryFile", "lines", "offset-lines", "envelope"}

// loaderFormats say how Spark reads the loader's own text formats.
var loaderFormats = map[string]source{
	"lines": {Format: "json"},
	"offset-lines": {Format: "text", Derive: map[string]string{
		"offset": `CAST(substring_index(value, '\t', 1) AS BIGINT)`,
		"value":  `substring(value, instr(value, '\t') + 1)`,
	}},
	"envelope": {Format: "json", Stored: "topic STRING, partition INT, offset BIGINT, timestamp BIGINT, " +
		"headers ARRAY<STRUCT<key: STRING, value: STRING, value_encoding: STRING>>, " +
		"key STRING, key_encoding STRING, value STRING, value_encoding STRING"},
}

// fileFormat returns the format with its options. A name that is not known may
// be that of a data source in one of the user's jars.
func (e entry) fileFormat() (format string, options map[string]string) {
	e.require("format")
	format, options = e.text("format"), map[string]string{}
	switch nearest := usage.Nearest(format, fileFormats); {
	case strings.EqualFold(nearest, format):
		format = nearest
	case format == "sequence" || format == "segments":
		e.failf(e.pos("format"), "Spark SQL cannot read %s; load the topic as envelope, which keeps the same bytes", format)
	case nearest != "":
		e.warnf(e.pos("format"), "%.80q is not one of Spark's own formats; did you mean %q?", format, nearest)
	}
	if format == "csv" {
		options["header"] = "true"
	}
	e.passTo(options, "options", "")
	return format, options
}

func (e entry) dataPath(name string) string {
	return e.files.forSpark(join(e.text("dataLocation"), name))
}

func (e entry) readFiles() (steps []*Step) {
	e.require("input")
	format, options := e.fileFormat()
	from := loaderFormats[format]
	from.Format, from.Options = cmp.Or(from.Format, format), options
	from.Columns, from.completeOnly = e.sample(), e.flag("completeOnly", false)
	if e.flag("multiline", false) {
		options["multiLine"] = "true"
	}
	if from.completeOnly && e.req.Streaming {
		e.failf(e.pos("completeOnly"), "completeOnly is for batches; a stream takes each file as it appears")
	}
	if keys := e.list("partitionKey"); len(keys) > 0 {
		from.PartitionKey = keys[0]
	}
	spans := e.spans()
	for _, span := range spans {
		branch := from
		branch.Optional = len(spans) > 1
		var paths []string
		for _, name := range e.list("input") {
			in := input{Path: e.dataPath(name), Folders: span.folders(from.PartitionKey)}
			branch.Inputs, paths = append(branch.Inputs, in), append(paths, shown(in.Path))
		}
		subject := strings.Join(paths, ", ") + " as " + format + span.String()
		if from.completeOnly {
			subject += ", complete buckets only"
		}
		steps = append(steps, &Step{Role: Reader, Subject: subject, work: work{Source: &branch},
			identity: strings.Join(e.list("input"), ",") + span.String()})
	}
	return steps
}

func (e entry) writeFiles() []*Step {
	format, options := e.fileFormat()
	if _, ok := loaderFormats[format]; ok {
		e.failf(e.pos("format"), "%s is a format to read; write json", format)
	}
	e.require("saveMode")
	to := &sink{Format: format, Options: options, PartitionBy: e.list("partitionKey")}
	e.setMode(to, "saveMode")
	if to.OutputMode == "append" {
		to.SaveMode = "" // Spark's own file sink, which writes each row once
	}
	// An overwrite of "." would take all of dataLocation with it.
	if strings.Trim(e.output(), "/.") == "" {
		e.failf(e.at, "writeToFile needs output, the name of a folder, here or in a step before it")
	} else {
		to.Path = e.dataPath(e.output())
	}
	return []*Step{{Role: Writer, Subject: shown(to.Path) + " as " + format, identity: e.output(), work: work{Sink: to}}}
}

// shown gives a local place as its user would type it.
func shown(location string) string {
	local, ok := strings.CutPrefix(location, "file://")
	if dir, err := os.Getwd(); ok && err == nil && dir != "/" {
		return strings.TrimPrefix(local, dir+"/")
	}
	return local
}
