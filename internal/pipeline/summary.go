package pipeline

import (
	"fmt"
	"slices"
	"strings"
)

// A Summary says what a run has done so far.
type Summary struct {
	Streaming bool     `json:"streaming"`
	Jobs      []string `json:"jobs"`
	// Spark is its version, and Master is empty until it has started.
	Spark   string  `json:"spark"`
	Master  string  `json:"master"`
	Seconds float64 `json:"seconds"`
	// Rows is the sum over the writers.
	Rows     int64            `json:"rows"`
	Writers  []*WriterSummary `json:"writers"`
	Unparsed []Unparsed       `json:"unparsed_times"`
	// Missing has the dated folders that were asked for and do not exist.
	Missing []string `json:"missing_folders"`
	// Incomplete has the buckets that were left out for lack of a marker.
	Incomplete []string `json:"incomplete_buckets"`
}

// A State is how far a writer has come.
type State string

// The states. A stream's writer is running until it is stopped, and then done.
const (
	Waiting State = "waiting"
	Running State = "running"
	Done    State = "done"
	Skipped State = "skipped" // for want of data, or by saveMode ignore
	Failed  State = "failed"
)

// A WriterSummary is one writer's part.
type WriterSummary struct {
	Step    int    `json:"step"`
	Job     string `json:"job"`
	Name    string `json:"name"`
	Subject string `json:"subject"`
	State   State  `json:"state"`
	Rows    int64  `json:"rows"`
	// Batches, Late and Resumed are a stream's. Late rows came after the
	// watermark had closed their period, and were dropped.
	Batches int64 `json:"batches"`
	Late    int64 `json:"late"`
	Resumed bool  `json:"resumed"`
	// TasksDone and Tasks are those of the stages under way.
	TasksDone int64 `json:"-"`
	Tasks     int64 `json:"-"`
}

// Unparsed counts the values of a step's timeStampField that became NULL.
type Unparsed struct {
	Step  int    `json:"step"`
	At    string `json:"at"`
	Field string `json:"field"`
	Rows  int64  `json:"rows"`
}

// An event is a line from the runner.
type event struct {
	Kind string `json:"kind"`
	Step int    `json:"step"`

	Master    string   `json:"master"`
	Resumed   bool     `json:"resumed"`
	Rows      int64    `json:"rows"`
	Late      int64    `json:"late"`
	TasksDone int64    `json:"tasks_done"`
	Tasks     int64    `json:"tasks"`
	Folders   []string `json:"folders"`
	Message   string   `json:"message"`
	// Statement counts from 1. Causes has an exception's chain, outermost first.
	Statement int      `json:"statement"`
	Causes    []string `json:"causes"`
}

// A tally builds a summary from events.
type tally struct {
	graph   *Graph
	summary *Summary
	writers map[int]*WriterSummary
	// empty has the readers that found no data.
	empty map[int]bool
}

func newTally(g *Graph) *tally {
	t := &tally{g, &Summary{Streaming: g.Streaming, Jobs: g.Jobs}, map[int]*WriterSummary{}, map[int]bool{}}
	for _, s := range g.Steps {
		if s.Role == Writer {
			t.writers[s.ID] = &WriterSummary{Step: s.ID, Job: s.Job, Name: s.Name, Subject: s.Subject, State: Waiting}
			t.summary.Writers = append(t.summary.Writers, t.writers[s.ID])
		}
	}
	return t
}

func (t *tally) add(e event) {
	if w := t.writers[e.Step]; w != nil {
		w.add(e)
		t.summary.Rows += e.Rows
		return
	}
	switch e.Kind {
	case "started":
		t.summary.Master = e.Master
	case "missing":
		for _, folder := range e.Folders {
			t.summary.Missing = append(t.summary.Missing, shown(folder))
		}
	case "skipped":
		t.empty[e.Step] = true
	case "unparsed":
		t.unparsed(t.graph.step(e.Step), e.Rows)
	}
}

func (w *WriterSummary) add(e event) {
	w.Rows, w.Late = w.Rows+e.Rows, w.Late+e.Late
	switch e.Kind {
	case "running":
		w.State, w.Resumed = Running, e.Resumed
	case "tasks":
		w.TasksDone, w.Tasks = e.TasksDone, e.Tasks
	case "batch":
		w.Batches++
	case "done", "skipped", "failed":
		w.State = State(e.Kind)
	}
}

// unparsed takes a count that is the total so far, as one writer has seen it.
func (t *tally) unparsed(s *Step, rows int64) {
	all := &t.summary.Unparsed
	i := slices.IndexFunc(*all, func(u Unparsed) bool { return u.Step == s.ID })
	if i < 0 {
		field := s.work.TimeField
		if field == "" {
			field = s.work.EventTime
		}
		i, *all = len(*all), append(*all, Unparsed{Step: s.ID, At: s.At, Field: field})
	}
	(*all)[i].Rows = max((*all)[i].Rows, rows)
}

// starved returns an error if a dateRange had data in none of its periods.
func (t *tally) starved() error {
	fed := map[string]bool{}
	for _, s := range t.graph.Steps {
		fed[s.At] = fed[s.At] || !t.empty[s.ID]
	}
	for _, s := range t.graph.Steps {
		if s.Role == Reader && !fed[s.At] {
			where, _, _ := strings.Cut(s.Subject, " as ")
			return fmt.Errorf("%s: no period of the dateRange has anything to read in %s", s.At, where)
		}
	}
	return nil
}
