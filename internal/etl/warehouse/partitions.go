package warehouse

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/kafkahadooploader/kafka-hadoop-loader/internal/etl/definition"
	"github.com/kafkahadooploader/kafka-hadoop-loader/internal/hive"
)

const (
	// perStatement partitions become visible together.
	perStatement = 1000
	// nullValue is how Hive names the partition of NULL and of the empty string.
	nullValue = "__HIVE_DEFAULT_PARTITION__"
)

// AddPartitions registers directories of a table, such as day=2024-03-10/instanceexecid=7.
// Those that are registered already stay as they are.
func (w *Warehouse) AddPartitions(ctx context.Context, table definition.Table, dirs []string) error {
	var specs []string
	for _, dir := range dirs {
		spec, ok := specOf(dir)
		if !ok {
			// Hive can read any value from a directory's name, but looks through the whole table for it.
			return w.exec(ctx, "MSCK REPAIR TABLE "+table.Quoted())
		}
		specs = append(specs, spec)
	}
	for some := range slices.Chunk(specs, perStatement) {
		if err := w.exec(ctx, "ALTER TABLE "+table.Quoted()+" ADD IF NOT EXISTS "+strings.Join(some, " ")); err != nil {
			return err
		}
	}
	return nil
}

// specOf returns the clause that names a directory's partition, if there can be
// one. In that clause Hive keeps a literal's backslashes, and refuses nullValue.
func specOf(dir string) (spec string, ok bool) {
	var pairs []string
	for level := range strings.SplitSeq(dir, "/") {
		escapedName, escapedValue, _ := strings.Cut(level, "=")
		name, nameErr := url.PathUnescape(escapedName)
		value, valueErr := url.PathUnescape(escapedValue)
		literal := hive.Literal(value)
		if nameErr != nil || valueErr != nil || literal != "'"+value+"'" || strings.Contains(value, nullValue) || strings.ContainsFunc(value, unicode.IsControl) {
			return "", false
		}
		pairs = append(pairs, hive.Ident(name)+"="+literal)
	}
	return "PARTITION (" + strings.Join(pairs, ", ") + ")", true
}
