package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/kafkahadooploader/kafka-hadoop-loader/internal/pipeline/sqlfile"
)

const sourceView = "source_view"

// watermarks leave a period open for a while after its end.
var watermarks = map[string]string{"daily": "30 hours", "weekly": "8 days", "monthly": "32 days"}

type queryFile struct {
	statements []sqlfile.Statement
	err        error
}

// readQuery finds the file that has the step's name, with or without .sql.
func (e entry) readQuery() queryFile {
	folder := e.files.own(e.text("queryLocation"))
	if folder == "" {
		return queryFile{err: fmt.Errorf("unknown step %.80q, and there is no queryLocation to look for it in%s", e.owner, suggestStep(e.owner, nil))}
	}
	for _, name := range []string{e.owner, e.owner + ".sql"} {
		data, err := e.files.read(folder, name)
		if err == nil {
			statements, err := sqlfile.Parse(join(folder, name), data)
			return queryFile{statements, err}
		} else if !errors.Is(err, fs.ErrNotExist) {
			return queryFile{err: err}
		}
	}
	names, _ := e.files.list(folder, "") // only for a hint
	for i := range names {
		names[i] = strings.TrimSuffix(names[i], ".sql")
	}
	return queryFile{err: fmt.Errorf("unknown step %.80q: there is no query file %.300s%s", e.owner, join(folder, e.owner), suggestStep(e.owner, names))}
}

// query returns nil if there is no such query, or it cannot be read.
func (e entry) query() []*Step {
	key := join(e.text("queryLocation"), e.owner)
	file, ok := e.queries[key]
	if !ok {
		file = e.readQuery()
		e.queries[key] = file
	}
	if file.err != nil {
		e.fail(e.at, file.err)
		return nil
	}
	period := e.choice("aggregatePeriod", periods...)
	e.period = cmp.Or(period, e.period)
	s := &Step{Role: Query, Subject: period, identity: period}
	if period != "" {
		s.work.EventTime = cmp.Or(e.text("timeStampField"), "time_stamp")
	}
	if period != "" && e.req.Streaming {
		s.work.Watermark = watermarks[period]
		// A view that moves each time to its period's start needs the watermark
		// anew, which Spark allows only with one watermark for the whole query.
		e.graph.session.Defaults["spark.sql.streaming.statefulOperator.allowMultiple"] = "false"
	}
	hasRows := e.hasRows()
	for _, st := range file.statements {
		if st.Distinct != nil && !hasRows {
			e.failf(st.Pos, "DropDuplicates has no rows before it, as the step at %s runs", e.at)
		}
		hasRows = hasRows || st.GivesRows()
		s.work.Statements = append(s.work.Statements, e.statement(st))
		e.linkViews(s, st)
	}
	has := func(keywords ...string) bool {
		return slices.ContainsFunc(file.statements, func(st sqlfile.Statement) bool { return st.Has(keywords...) })
	}
	s.sorts = has("ORDER", "BY") && !has("GROUP", "BY") && !has("LIMIT")
	return []*Step{s}
}

func (e entry) statement(st sqlfile.Statement) statement {
	functions := sqlfile.Functions{Period: e.period}
	for _, f := range e.graph.session.Functions {
		functions.Own = append(functions.Own, f.Name)
	}
	sql, err := st.SQL(functions)
	if err != nil {
		e.fail(st.Pos, err)
	}
	if date, ok := e.date("date"); ok {
		sql = strings.ReplaceAll(sql, "$date", date.Format(time.DateOnly))
	}
	return statement{SQL: sql, View: st.View, Distinct: st.Distinct, Command: !st.GivesRows(), file: st.Pos.File, line: st.Pos.Line}
}

// linkViews notes the earlier steps whose views a statement names, and its own view.
func (e entry) linkViews(s *Step, st sqlfile.Statement) {
	id := len(e.graph.Steps) + 1 // which s is about to get
	for _, name := range st.Names() {
		switch from := e.views[name]; {
		case from == id:
		case name == sourceView && !e.hasRows():
			e.failf(e.at, "%s reads SOURCE_VIEW, but the level before it has no reader or query that is not disabled", e.owner)
		case name != sourceView && from != 0 && !slices.Contains(s.Views, from):
			s.Views = append(s.Views, from)
			if e.crossesBranches(from) {
				e.warnf(e.at, "in every branch, %s reads the view %s of the last branch; hand the rows on as SOURCE_VIEW", e.owner, name)
			}
		}
	}
	if st.View != "" {
		e.views[strings.ToLower(st.View)] = id
	}
}

// crossesBranches reports whether the entry's rows came through another run of
// the entry that a view is from, whose own view of that name has been replaced.
func (e entry) crossesBranches(view int) bool {
	return e.parent.step != nil && slices.ContainsFunc(e.graph.lineage(e.parent.step), func(s *Step) bool {
		return s.ID != view && s.At == e.graph.step(view).At
	})
}
