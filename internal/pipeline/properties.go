package pipeline

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kafkahadooploader/kafka-hadoop-loader/internal/hocon"
	"github.com/kafkahadooploader/kafka-hadoop-loader/internal/settings"
	"github.com/kafkahadooploader/kafka-hadoop-loader/internal/usage"
)

// A scope is a set of the places where a property has an effect.
type scope int

const (
	kafkaReads scope = 1 << iota
	kafkaWrites
	fileReads
	fileWrites
	cassandraReads
	cassandraWrites
	cassandraDeletes
	queries
	wholeRun // only in application.conf

	kafkaSteps     = kafkaReads | kafkaWrites
	fileSteps      = fileReads | fileWrites
	cassandraSteps = cassandraReads | cassandraWrites | cassandraDeletes
	reads          = kafkaReads | fileReads | cassandraReads
	writes         = kafkaWrites | fileWrites | cassandraWrites | cassandraDeletes
	anywhere       = reads | writes | queries | wholeRun
)

type valueKind int

const (
	text valueKind = iota
	list           // a list of texts, or one with commas
	flag
	count
	object
	anything
)

type property struct {
	kind  valueKind
	scope scope
	// inert says why the property has no meaning any more.
	inert string
}

const dstreams = "it belongs to the old DStream API; kafka.maxOffsetsPerTrigger limits a stream"

var properties = map[string]property{
	"jobLocation":    {kind: text, scope: wholeRun},
	"configLocation": {kind: text, scope: wholeRun},
	"functions":      {kind: object, scope: wholeRun},
	"queryLocation":  {kind: text, scope: queries},
	"schemaLocation": {kind: text, scope: kafkaReads | fileReads},
	"dataLocation":   {kind: text, scope: fileSteps},

	"output":          {kind: text, scope: anywhere},
	"timeStampField":  {kind: text, scope: reads | queries},
	"aggregatePeriod": {kind: text, scope: queries},
	"schemaName":      {kind: text, scope: kafkaReads | fileReads},
	"checkpointName":  {kind: text, scope: writes},

	"input":               {kind: list, scope: fileReads},
	"format":              {kind: text, scope: fileSteps},
	"options":             {kind: object, scope: fileSteps},
	"partitionKey":        {kind: list, scope: fileSteps},
	"multiline":           {kind: flag, scope: fileReads},
	"completeOnly":        {kind: flag, scope: fileReads},
	"date":                {kind: text, scope: fileReads | queries},
	"period":              {kind: text, scope: fileReads},
	"dateRange.startDate": {kind: text, scope: fileReads},
	"dateRange.endDate":   {kind: text, scope: fileReads},
	"saveMode":            {kind: text, scope: fileWrites},

	"kafka.broker":                     {kind: list, scope: kafkaSteps},
	"kafka.topic":                      {kind: list, scope: kafkaSteps},
	"kafka.useTopicPrefix":             {kind: flag, scope: kafkaSteps},
	"kafka.env":                        {kind: text, scope: kafkaSteps},
	"kafka.topicPrefix":                {kind: text, scope: kafkaSteps},
	"kafka.topicPostfix":               {kind: text, scope: kafkaSteps},
	"kafka.options":                    {kind: object, scope: kafkaSteps},
	"kafka.startingOffsets":            {kind: anything, scope: kafkaReads},
	"kafka.endingOffsets":              {kind: anything, scope: kafkaReads},
	"kafka.maxOffsetsPerTrigger":       {kind: count, scope: kafkaReads},
	"kafka.fetchOffsetNumRetries":      {kind: count, scope: kafkaReads},
	"kafka.fetchOffsetRetryIntervalMs": {kind: count, scope: kafkaReads},
	"kafka.topicKey":                   {kind: text, scope: kafkaWrites},
	"kafka.randomKeySuffix":            {kind: flag, scope: kafkaWrites},
	"kafka.topicValue":                 {kind: text, scope: kafkaWrites},
	"kafka.saveMode":                   {kind: text, scope: kafkaWrites},
	"kafka.retries":                    {kind: count, scope: kafkaWrites},
	"kafka.retryBackoffMs":             {kind: count, scope: kafkaWrites},
	"kafka.metadataFetchTimeoutMs":     {kind: count, scope: kafkaWrites},
	"kafka.lingerMs":                   {kind: count, scope: kafkaWrites},
	"kafka.batchSize":                  {kind: count, scope: kafkaWrites},
	"kafka.requestTimeoutMs":           {kind: count, scope: kafkaWrites},
	"kafka.maxRequestSize":             {kind: count, scope: kafkaWrites},
	"kafka.streamingMetricsTopic":      {kind: text, scope: wholeRun},
	"kafka.timeoutMs":                  {inert: "Kafka's producer dropped it for kafka.requestTimeoutMs"},

	"cassandra.host":             {kind: list, scope: cassandraSteps},
	"cassandra.port":             {kind: count, scope: cassandraSteps},
	"cassandra.username":         {kind: text, scope: cassandraSteps},
	"cassandra.password":         {kind: text, scope: cassandraSteps},
	"cassandra.keyspace":         {kind: text, scope: cassandraSteps},
	"cassandra.table":            {kind: text, scope: cassandraSteps},
	"cassandra.options":          {kind: object, scope: cassandraSteps},
	"cassandra.saveMode":         {kind: text, scope: cassandraWrites},
	"cassandra.consistencyLevel": {kind: text, scope: cassandraWrites | cassandraDeletes},

	"spark.logLevel": {kind: text, scope: wholeRun},
	"spark.streamingStopGracefullyOnShutdown": {kind: flag, scope: wholeRun},
	"spark.streamingCheckpointLocation":       {kind: text, scope: writes},
	"spark.streamngTriggerWindow":             {kind: text, scope: writes},
	"spark.streamingTriggerWindow":            {kind: text, scope: writes},
	"spark.streamingKafkaFailOnDataLoss":      {kind: flag, scope: kafkaReads},
	"spark.streamingBackpressureEnabled":      {inert: dstreams},
	"spark.streamingBackpressureInitialRate":  {inert: dstreams},
	"spark.streamngKafkaMaxRatePerPartition":  {inert: dstreams},
	"spark.streamingKafkaMaxRatePerPartition": {inert: dstreams},
}

var sections = []string{"kafka", "cassandra", "spark", "dateRange"}

// checkProperties looks over application.conf or a step's parameters. Owner
// names the step, and prefix is the section that v is.
func (c *compiler) checkProperties(v *hocon.Value, prefix string, where scope, owner string) {
	for _, f := range v.Fields {
		name := prefix + f.Key
		p, known := properties[name]
		switch {
		case slices.Contains(sections, name):
			if c.checkKind(name, f.Value, object) {
				c.checkProperties(f.Value, name+".", where, owner)
			}
		case known && strings.Contains(f.Key, "."):
			c.failf(f.Pos, "write %s as one object within another, or without the quotes", name)
		case !known:
			c.unknown(f, prefix, propertyNames(prefix))
		case p.inert != "":
			c.warnf(f.Pos, "%s has no meaning on today's Spark: %s", name, p.inert)
		case p.scope&where == 0:
			c.warnf(f.Pos, "%s has no effect on %s", name, owner)
		default:
			c.checkKind(name, f.Value, p.kind)
		}
	}
}

// propertyNames returns the keys that may come in a section.
func propertyNames(prefix string) (names []string) {
	if prefix == "" {
		names = slices.Clone(sections)
	}
	for name := range properties {
		if key, ok := strings.CutPrefix(name, prefix); ok && !strings.Contains(key, ".") {
			names = append(names, key)
		}
	}
	slices.Sort(names)
	return names
}

// checkKeys looks over an object whose keys are not properties.
func (c *compiler) checkKeys(v *hocon.Value, valid ...string) {
	for _, f := range v.Fields {
		if !slices.Contains(valid, f.Key) {
			c.unknown(f, "", valid)
		}
	}
}

// unknown refuses a key that is likely a slip. Old job files carry keys that
// nothing ever read, so any other is only a warning, unless the check is strict.
func (c *compiler) unknown(f hocon.Field, prefix string, valid []string) {
	hint := usage.Suggest(f.Key, valid)
	for _, section := range append([]string{""}, sections...) {
		if hint != "" {
			break
		}
		if _, ok := properties[strings.TrimPrefix(section+"."+f.Key, ".")]; ok {
			hint = "; it belongs in " + strings.TrimSuffix("parameters."+section, ".")
		}
	}
	if hint != "" || c.req.Strict {
		c.failf(f.Pos, "unknown property %.80q%s", prefix+f.Key, hint)
	} else {
		c.warnf(f.Pos, "unknown property %.80q is ignored", prefix+f.Key)
	}
}

// checkKind never quotes the value, which may be a password.
func (c *compiler) checkKind(name string, v *hocon.Value, kind valueKind) bool {
	var wanted string
	switch {
	case v.Kind == hocon.Null:
		return false
	case kind == text && !scalar(v):
		wanted = "text"
	case kind == list && (v.Kind == hocon.Object || slices.ContainsFunc(v.Items, func(v *hocon.Value) bool { return !scalar(v) })):
		wanted = "text, or a list of texts"
	case kind == object && v.Kind != hocon.Object:
		wanted = "an object, in braces"
	case kind == flag:
		if _, err := settings.ParseSwitch(v.Text); err != nil {
			wanted = "true or false"
		}
	case kind == count && (v.Text != "" || !scalar(v)):
		if _, err := strconv.ParseUint(strings.TrimSpace(v.Text), 10, 63); err != nil {
			wanted = "a whole number"
		}
	}
	if wanted != "" {
		c.failf(v.Pos, "%s must be %s", name, wanted)
	}
	return wanted == ""
}

func scalar(v *hocon.Value) bool { return v.Kind != hocon.List && v.Kind != hocon.Object }
