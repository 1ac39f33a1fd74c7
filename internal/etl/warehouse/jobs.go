package warehouse

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kafkahadooploader/kafka-hadoop-loader/internal/etl/definition"
	"github.com/kafkahadooploader/kafka-hadoop-loader/internal/hive"
)

// ReplaceView makes the view that gives Raw's rows Base's columns.
func (w *Warehouse) ReplaceView(ctx context.Context, p *definition.Process) error {
	columns := join(p.Base.All(), ", ", func(c definition.Column) string { return value(c) + " AS " + hive.Ident(c.Name) })
	return w.exec(ctx, fmt.Sprintf("CREATE OR REPLACE VIEW %s AS SELECT %s, %s FROM %s", p.View().Quoted(), columns, definition.BatchColumn, p.Raw.Table.Quoted()))
}

const timestamp = `^[0-9]{4}-[0-9]{2}-[0-9]{2}([ T]([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]([.][0-9]{1,9})?Z?)?$`

// value returns a column's expression in the view.
func value(c definition.Column) string {
	from := "(" + c.From + ")"
	switch {
	case c.Nested():
		return from
	case c.Copied() && c.Type == "timestamp":
		// Hive would read a time that it does not know, such as T10:00:00Z, as midnight.
		from = fmt.Sprintf(`IF(trim%s RLIKE '%s', trim(translate(%[1]s, 'TZ', '  ')), NULL)`, from, timestamp)
	case c.Copied() && c.Type == "date":
		// Hive would read 10-03-2024 as a day in the year 10.
		from = fmt.Sprintf(`IF(%s RLIKE '^ *[0-9]{4}-', %[1]s, NULL)`, from)
	case c.Copied() && c.Type == "boolean":
		// Hive would read N, or any word but a few, as true.
		from = fmt.Sprintf(`CASE WHEN lower(trim(%s)) IN ('true', 't', 'yes', 'y', '1') THEN true `+
			`WHEN lower(trim(%[1]s)) IN ('false', 'f', 'no', 'n', '0') THEN false END`, from)
	case c.Copied() && strings.HasSuffix(c.Type, "int"):
		from = "trim" + from // as the other numbers' casts do
	}
	return fmt.Sprintf("CAST(%s AS %s)", from, c.Type)
}

// lost returns the condition under which a column's value has turned into NULL:
// either in the last cast, or inside an expression none of whose inputs was blank.
func lost(c definition.Column) string {
	filled := func(expression string) string { return fmt.Sprintf("trim(CAST(%s AS string)) <> ''", expression) }
	had := filled("(" + c.From + ")")
	if len(c.Inputs) > 0 && !c.Optional && !c.Copied() {
		had += " OR " + join(c.Inputs, " AND ", func(name string) string { return filled(hive.Ident(name)) })
	}
	return fmt.Sprintf("%s IS NULL AND (%s)", value(c), had)
}

// An Audit is what Hive finds in some batches of Raw.
type Audit struct {
	// Rows is by batch.
	Rows      map[int64]int64
	NullCasts []NullCasts
}

// NullCasts are the values of one column that turn into NULL.
type NullCasts struct {
	Column string `json:"column"`
	Type   string `json:"type"`
	Count  int64  `json:"count"`
	// Example is what Raw has for one of them, in the batch with that id.
	Example string `json:"example"`
	Batch   int64  `json:"batch_id"`
}

// Audit counts the batches' rows, and the values that the view would lose.
func (w *Warehouse) Audit(ctx context.Context, p *definition.Process, batches []int64) (Audit, error) {
	if err := w.configure(ctx, p); err != nil {
		return Audit{}, err
	}
	columns := slices.DeleteFunc(p.Base.All(), func(c definition.Column) bool { return c.Nested() || c.Copied() && c.Type == "string" })
	selected := []string{definition.BatchColumn, "count(*)"}
	for _, c := range columns {
		inputs := "''"
		if len(c.Inputs) > 0 {
			inputs = fmt.Sprintf("substr(concat_ws(', ', %s), 1, 80)", join(c.Inputs, ", ", hive.Ident))
		}
		selected = append(selected, fmt.Sprintf("count(IF(%s, 1, NULL)), max(IF(%[1]s, %s, NULL))", lost(c), inputs))
	}
	lines, err := w.query(ctx, fmt.Sprintf("SELECT %s FROM %s WHERE %s GROUP BY %s", strings.Join(selected, ", "), p.Raw.Table.Quoted(), among(batches), definition.BatchColumn))
	if err != nil {
		return Audit{}, err
	}
	return readAudit(lines, columns)
}

func readAudit(lines [][]string, columns []definition.Column) (Audit, error) {
	audit := Audit{Rows: map[int64]int64{}, NullCasts: make([]NullCasts, len(columns))}
	for _, line := range lines {
		var batch, rows int64
		if _, err := fmt.Sscan(strings.Join(line, " "), &batch, &rows); err != nil || len(line) != 2+2*len(columns) {
			return Audit{}, fmt.Errorf("a count came back from Hive as %.200q", line)
		}
		audit.Rows[batch] = rows
		for i, c := range columns {
			count, err := strconv.ParseInt(line[2+2*i], 10, 64)
			if err != nil {
				return Audit{}, fmt.Errorf("a count came back from Hive as %.200q", line)
			}
			if count > 0 {
				audit.NullCasts[i] = NullCasts{c.Name, c.Type, audit.NullCasts[i].Count + count, line[3+2*i], batch}
			}
		}
	}
	audit.NullCasts = slices.DeleteFunc(audit.NullCasts, func(n NullCasts) bool { return n.Count == 0 })
	return audit, nil
}

// configure sets the session up for the jobs. Statistics would cost a further
// job, and be dropped with Stage.
func (w *Warehouse) configure(ctx context.Context, p *definition.Process) error {
	settings := map[string]string{
		"hive.exec.dynamic.partition.mode": "nonstrict",
		"hive.stats.autogather":            "false",
		"hive.stats.column.autogather":     "false",
	}
	maps.Copy(settings, p.Settings)
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if err := w.exec(ctx, "SET "+name+"="+settings[name]); err != nil {
			return err
		}
	}
	return nil
}

// Fill writes the batches' rows from the view to a table like Base. It follows Audit.
func (w *Warehouse) Fill(ctx context.Context, p *definition.Process, stage definition.Table, run int64, batches []int64) error {
	name := func(c definition.Column) string { return hive.Ident(c.Name) }
	// A partition with a fixed value cannot come after one without.
	partitions := join(append(slices.Clone(p.Base.Partitions), definition.Column{Name: definition.RunColumn}), ", ", name)
	return w.exec(ctx, fmt.Sprintf("INSERT OVERWRITE TABLE %s PARTITION (%s) SELECT %s, %dL FROM %s WHERE %s",
		stage.Quoted(), partitions, join(p.Base.All(), ", ", name), run, p.View().Quoted(), among(batches)))
}

// Count counts a table's rows.
func (w *Warehouse) Count(ctx context.Context, table definition.Table) (int64, error) {
	lines, err := w.query(ctx, "SELECT count(*) FROM "+table.Quoted())
	if err != nil {
		return 0, err
	}
	count, err := strconv.ParseInt(strings.Join(slices.Concat(lines...), " "), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("a count came back from Hive as %.200q", lines)
	}
	return count, nil
}

func among(batches []int64) string {
	return fmt.Sprintf("%s IN (%s)", definition.BatchColumn, join(batches, ", ", func(id int64) string { return fmt.Sprintf("%dL", id) }))
}
