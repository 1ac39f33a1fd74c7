package druid

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/kafkahadooploader/kafka-hadoop-loader/internal/agent/statement"
)

type object = map[string]any

// A Task is what the overlord is sent.
type Task struct {
	Type string `json:"type"`
	ID   string `json:"id,omitempty"`
	Spec object `json:"spec"`
}

// An Input is where a task's rows come from.
type Input map[string]any

// Glob is a Hadoop pattern, which Druid expands. Hadoop leaves out hidden files.
func Glob(pattern string) Input { return Input{"type": "hdfs", "paths": []string{pattern}} }

// Hadoop takes every path as a pattern, and first cuts it at commas outside braces.
var literal = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`, ",", `{\,}`)

// HadoopFiles is exactly those files of the cluster at site. If one of them is
// gone, the task fails.
func HadoopFiles(site string, files []string) Input {
	urls := make([]string, len(files))
	for i, file := range files {
		urls[i] = site + literal.Replace(file)
	}
	return Input{"type": "hdfs", "paths": urls}
}

// LocalFiles is exactly those files on the disk of Druid's worker.
func LocalFiles(files []string) Input { return Input{"type": "local", "files": files} }

// Values is the row that is written in a statement.
func Values(s *statement.Statement) Input {
	row := map[string]string{}
	for i, column := range s.Columns {
		row[column] = s.Values[i]
	}
	data, _ := json.Marshal(row) // strings cannot fail
	return Input{"type": "inline", "data": string(data)}
}

// NewTask returns the task that replaces the window that starts at t. More than
// badRows rows that cannot be parsed fail it; Druid's default is to drop any number.
func NewTask(s *statement.Statement, t time.Time, input Input, badRows int) Task {
	tuning := object{
		"type":                    "index_parallel",
		"partitionsSpec":          partitionsSpec(s),
		"forceGuaranteedRollup":   s.Partition != "dynamic",
		"maxParseExceptions":      badRows,
		"maxSavedParseExceptions": 10,
	}
	if s.RowsInMemory > 0 {
		tuning["maxRowsInMemory"] = s.RowsInMemory
	}
	return Task{Type: "index_parallel", Spec: object{
		"dataSchema":   dataSchema(s, t),
		"ioConfig":     object{"type": "index_parallel", "inputSource": input, "inputFormat": inputFormat(s), "appendToExisting": false},
		"tuningConfig": tuning,
	}}
}

func dataSchema(s *statement.Statement, t time.Time) object {
	dimensions, renames, metrics := []string{}, []object{}, []object{}
	for _, d := range s.Dimensions {
		if dimensions = append(dimensions, d.Name); d.Name != d.Field {
			renames = append(renames, object{"type": "expression", "name": d.Name, "expression": `"` + d.Field + `"`})
		}
	}
	for _, m := range s.Metrics {
		metric := object{"type": m.Type, "name": m.Name}
		if m.Type == "cardinality" {
			metric["fields"], metric["byRow"] = m.Fields, len(m.Fields) > 1
		} else if m.Fields != nil {
			metric["fieldName"] = m.Fields[0]
		}
		metrics = append(metrics, metric)
	}
	schema := object{
		"dataSource":     s.Name,
		"timestampSpec":  object{"column": s.Time, "format": s.TimeFormat},
		"dimensionsSpec": object{"dimensions": dimensions},
		"metricsSpec":    metrics,
		"granularitySpec": object{
			"type":               "uniform",
			"intervals":          []string{s.Grid.Interval(t)},
			"segmentGranularity": segmentGranularity(s.Grid),
			"queryGranularity":   s.Rollup,
			"rollup":             len(metrics) > 0, // without one, equal rows would just vanish
		},
	}
	if len(renames) > 0 {
		schema["transformSpec"] = object{"transforms": renames}
	}
	return schema
}

// segmentGranularity makes each window a time chunk of its own, because a task
// replaces every chunk that it touches, whole.
func segmentGranularity(g statement.Grid) any {
	if g.Phase() == 0 {
		return g.Frequency
	}
	return period(g.Step(), g.Start)
}

func period(step time.Duration, origin time.Time) object {
	return object{"type": "period", "period": fmt.Sprintf("PT%.0fM", step.Minutes()), "timeZone": "UTC", "origin": origin.Format(time.RFC3339)}
}

func inputFormat(s *statement.Statement) object {
	if s.Delimited() {
		format := object{"type": s.Format, "columns": s.Columns, "listDelimiter": s.ListDelimiter, "findColumnsFromHeader": false}
		if s.Format == "tsv" {
			format["delimiter"] = s.Delimiter
		}
		return format
	}
	// Fields are named, or a statement without dimensions would get all that Druid finds.
	var fields []object
	for _, column := range s.Columns {
		field := object{"type": "root", "name": column}
		if strings.Contains(column, ".") && s.Path != nil {
			field["type"], field["expr"] = "path", "$['"+strings.ReplaceAll(column, ".", "']['")+"']"
		}
		fields = append(fields, field)
	}
	format := object{"type": s.Format, "flattenSpec": object{"useFieldDiscovery": false, "fields": fields}}
	if s.Format == "avro" {
		format["type"] = "avro_ocf"
	}
	return format
}

func partitionsSpec(s *statement.Statement) object {
	switch s.Partition {
	case "dynamic":
		return object{"type": "dynamic", "maxRowsPerSegment": s.RowsPerSegment}
	case "range":
		return object{"type": "range", "targetRowsPerSegment": s.RowsPerSegment, "partitionDimensions": []string{s.Dimensions[0].Name}}
	}
	return object{"type": "hashed", "targetRowsPerSegment": s.RowsPerSegment}
}
