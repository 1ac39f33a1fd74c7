package definition

import (
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/kafkahadooploader/kafka-hadoop-loader/internal/etl/rows"
)

// v1 is a file of the first version, which every release must read.
const v1 = `version: 1
environments:
  dev: {directory: /etl, hive: {url: "jdbc:hive2://h"}, queue: {mysql: db/etl}}
processes:
  210:
    raw: {table: raw.t, format: csv, header: true, null-values: [NULL], columns: [id, at]}
    base:
      table: base.t
      columns:
        - {name: id, type: int}
      partitions:
        - name: day
          from: substr(at, 1, 10)
    max-null-casts: 10
`

func TestSpellingsOfOneDefinition(t *testing.T) {
	want, err := parse([]byte(v1), "etl.yaml")
	if err != nil {
		t.Fatal(err)
	}
	p := want.Processes[210]
	db, _ := want.Environments["dev"].Queue.Config()
	if p.MaxNullCasts != 10 || p.Raw.NullValues[0] != "NULL" || !slices.Equal(p.Base.Partitions[0].Inputs, []string{"at"}) || db.Addr != "db:3306" {
		t.Fatalf("%+v, %+v", p, db)
	}
	for _, text := range []string{
		"\ufeff---\r\n# Sales\r\n\r\n" + strings.ReplaceAll(v1, "\n", "\r\n"),
		strings.NewReplacer("max-null-casts: 10", "Max_Null_Casts: '010'", "210", `"210"`, "csv", "CSV", "true", "TRUE", "base.t", "Base.T", "[id", "[ID", "int", "INTEGER").Replace(v1),
	} {
		if got, err := parse([]byte(text), "etl.yaml"); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%v in\n%s", err, text)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for _, tt := range [][3]string{
		{"version: 1", "version: 2\nnew: key", "of version 2"},
		{"partitions", "partitons", `line 11: "partitons" is not a key of base; did you mean "partitions"?`},
		{"type: int", "type: 'int) --'", "not one of Hive's types"},
		{"type: int", "type: decimal(9,2)", "needs 'single quotes'"},
		{"name: id", "name: idd", `did you mean "id"?`},
		{"name: id", "name: a;b, from: id", "cannot write the column name"},
		{"name: day", "name: id", "there twice"},
		{"name: day", "name: BatchID", "adds the column batchid itself"},
		{"1, 10)", "1, 10); SELECT 1", `";" outside quotes`},
		{"1, 10)", "1, 10)) FROM (x", "closes nothing"},
		{"1, 10)", "'1, 10)", "' is not closed"},
		{"1, 10)", "1, length('${x}'))", "Hive replaces even within quotes"},
		{"max-null-casts: 10", "settings: {a.b: 'c; d'}", "no semicolon"},
		{"raw.t", "t", "database.table"},
		{"raw.t", "'raw.${x}'", "cannot have the name"},
		{"[id, at]", "id, at", "must be a list"},
		{"210:", "sales:", "must be a whole number"},
		{"db/etl", "me:secret@db/etl", "the login goes in"},
		{"    base", "\tbase", "indent with spaces"},
	} {
		_, err := parse([]byte(strings.Replace(v1, tt[0], tt[1], 1)), "etl.yaml")
		if err == nil || !strings.Contains(err.Error(), tt[2]) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %q", tt[1], err, tt[2])
		}
	}
}

func TestTheManualAndTheExampleAreValid(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/etl.md")
	if err != nil {
		t.Fatal(err)
	}
	_, text, _ := strings.Cut(string(manual), "```yaml\n")
	text, _, _ = strings.Cut(text, "```")
	if _, err := parse([]byte(text), "etl.yaml"); err != nil {
		t.Error(err)
	}
	if _, err := Read("../../../examples/etl/etl.yaml"); err != nil {
		t.Error(err)
	}
}

func TestADraftReadsItsSample(t *testing.T) {
	for sample, want := range map[string]string{
		"Sales;;;\n\nOrder ID;ZIP;Price;soldAt\r\n1;01234;1.5;2024-03-10T10:00:00Z\r\n2;;3;\r\n": "order_id bigint, zip string, price decimal(24,6), sold_at timestamp",
		"1\t2024-03-10\n2\t2024-03-11\n":                "column_1 bigint, column_2 date",
		`{"ok":true}` + "\n" + `{"batchid":1e9,"m":{}}`: "ok boolean, batchid_ double, m string",
		"name\nann\nbob\n":                              "name string",
	} {
		guess, err := rows.Guess(rows.File{Reader: strings.NewReader(sample)}, "")
		if err != nil {
			t.Fatal(err)
		}
		text, err := Draft("Sales 2024.csv", guess, 0, "")
		if err != nil {
			t.Fatal(err)
		}
		file, _ := parse([]byte(text), "etl.yaml")
		var got []string
		for _, c := range file.Processes[1].Base.Columns {
			got = append(got, c.Name+" "+c.Type)
		}
		tally, err := file.Processes[1].Raw.Convert(&strings.Builder{}, rows.File{Reader: strings.NewReader(sample)})
		if strings.Join(got, ", ") != want || tally.Rows != 2 || err != nil {
			t.Errorf("%q: %q, %+v, %v", sample, got, tally, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(v1)
	f.Fuzz(func(t *testing.T, text string) {
		if file, err := parse([]byte(text), "etl.yaml"); err == nil && len(file.Processes) == 0 {
			t.Error("no process, and no error")
		}
	})
}
