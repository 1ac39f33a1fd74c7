package warehouse

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/kafkahadooploader/kafka-hadoop-loader/internal/etl/definition"
	"github.com/kafkahadooploader/kafka-hadoop-loader/internal/hive"
)

// perStatement partitions become visible together.
const perStatement = 1000

// awkward finds in a partition's path what ALTER TABLE is not trusted with: a
// character that takes an escape, or a word that Hive reserves, as it does for NULL.
var awkward = regexp.MustCompile(`[%;$]|_HIVE_DEFAULT_|_INTERMEDIATE_`)

// AddPartitions registers directories below a table's location, such as
// day=2024-03-10/instanceexecid=7. Those that are registered already stay as they are.
func (w *Warehouse) AddPartitions(ctx context.Context, table definition.Table, location string, dirs []string) error {
	if slices.ContainsFunc(dirs, awkward.MatchString) {
		// Hive can read back any name that it wrote, but looks through the whole table for it.
		if err := w.exec(ctx, "SET hive.msck.path.validation=ignore"); err != nil {
			return err
		}
		return w.exec(ctx, "MSCK REPAIR TABLE "+table.Quoted())
	}
	for some := range slices.Chunk(dirs, perStatement) {
		clauses := join(some, " ", func(dir string) string {
			return "PARTITION (" + join(strings.Split(dir, "/"), ", ", assignment) + ") LOCATION " + hive.Literal(location+"/"+dir)
		})
		if err := w.exec(ctx, "ALTER TABLE "+table.Quoted()+" ADD IF NOT EXISTS "+clauses); err != nil {
			return err
		}
	}
	return nil
}

func assignment(level string) string {
	name, value, _ := strings.Cut(level, "=")
	return hive.Ident(name) + "=" + hive.Literal(value)
}
