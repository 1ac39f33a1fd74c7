package definition

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kafkahadooploader/kafka-hadoop-loader/internal/etl/rows"
)

const draftHead = `# A draft from the first lines of a sample. Fill in the environment, check the
# types, and move any column that Base is to be partitioned by under "partitions:".
`

// guesses are tried in order. A number with a leading zero is a code, and stays text.
var guesses = []struct {
	typ     string
	pattern *regexp.Regexp
}{
	{"bigint", regexp.MustCompile(`^-?(0|[1-9]\d{0,17})$`)},
	{"decimal", regexp.MustCompile(`^-?(0|[1-9]\d{0,17})(\.\d{1,6})?$`)},
	{"double", regexp.MustCompile(`^-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d+)?$`)},
	{"boolean", regexp.MustCompile(`(?i)^(true|false)$`)},
	{"date", regexp.MustCompile(`^\d{4}-\d\d-\d\d$`)},
	{"timestamp", regexp.MustCompile(`^\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d{1,9})?Z?$`)},
}

var notInTableName = regexp.MustCompile(`[^a-z0-9]+`)

// Draft returns definitions with one process, for files like the sample.
func Draft(sampleName string, sample *rows.Sample, id int64, environment string) (string, error) {
	stem, _, _ := strings.Cut(strings.ToLower(path.Base(sampleName)), ".")
	name := cmp.Or(strings.Trim(notInTableName.ReplaceAllString(stem, "_"), "_"), "sample")
	p := &Process{
		Raw:  Raw{Table: Table("raw." + name), Format: sample.Format},
		Base: Base{Table: Table("base." + name), Storage: "parquet"},
	}
	for i, column := range p.Raw.Columns {
		// A header matches a column whatever its underscores.
		if column == BatchColumn || column == RunColumn {
			column += "_"
			p.Raw.Columns[i] = column
		}
		p.Base.Columns = append(p.Base.Columns, guessColumn(column, sample.Values[i]))
	}
	file := File{
		Version: version,
		Environments: map[string]*Environment{
			cmp.Or(environment, "dev"): {Directory: "hdfs://namenode:8020/etl", Hive: Hive{URL: "jdbc:hive2://hiveserver:10000"}},
		},
		Processes: map[int64]*Process{cmp.Or(id, 1): p},
	}
	var text strings.Builder
	text.WriteString(draftHead)
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := cmp.Or(encoder.Encode(file), encoder.Close()); err != nil {
		return "", err
	}
	_, err := parse([]byte(text.String()), "etl.yaml")
	return text.String(), err
}

func guessColumn(name string, values []string) Column {
	c := Column{Name: name, Type: "string"}
	for _, guess := range guesses {
		if len(values) > 0 && !slices.ContainsFunc(values, func(v string) bool { return !guess.pattern.MatchString(v) }) {
			c.Type = guess.typ
			break
		}
	}
	if c.Type == "decimal" {
		// A cast rounds without a word, so leave room for what the sample does not show.
		c.Type = "decimal(24,6)"
	}
	return c
}
