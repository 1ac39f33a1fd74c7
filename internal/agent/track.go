package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kafkahadooploader/kafka-hadoop-loader/internal/agent/druid"
	"github.com/kafkahadooploader/kafka-hadoop-loader/internal/agent/state"
	"github.com/kafkahadooploader/kafka-hadoop-loader/internal/agent/statement"
)

func (a *Agent) inProgress(ctx context.Context) (jobs []job, err error) {
	for _, src := range *a.sources.Load() {
		windows, err := a.store.InProgress(ctx, src)
		if err != nil {
			return nil, err
		}
		for _, w := range windows {
			jobs = append(jobs, job{src, w})
		}
	}
	return jobs, nil
}

// track takes step 4 for the tasks that have ended.
func (a *Agent) track(ctx context.Context) error {
	jobs, err := a.inProgress(ctx)
	if len(jobs) == 0 {
		return err
	}
	// The list also proves that an overlord is answering: anything can say 404.
	outstanding, err := a.druid.Outstanding(ctx)
	if err != nil {
		return err
	}
	var workers errgroup.Group
	workers.SetLimit(a.cfg.workers)
	for _, j := range jobs {
		workers.Go(func() (err error) {
			status, why := druid.Running, ""
			if !outstanding[j.TaskID] {
				if status, why, err = a.druid.Status(ctx, j.TaskID); err != nil {
					return err
				}
			}
			return a.settle(ctx, &j, status, why)
		})
	}
	return workers.Wait()
}

func (a *Agent) settle(ctx context.Context, j *job, status druid.State, why string) (err error) {
	switch {
	case status == druid.Succeeded:
		return a.succeed(ctx, j, a.doubt(ctx, j))
	case status == druid.Failed && a.filesMoved(ctx, j):
		j.Status, j.Unsent, j.Again, j.Note = state.NotDone, false, false, "the files changed while the task ran"
		a.about(j.src, &j.Window).Info(j.Note+", so its failure does not count", "task", j.TaskID)
		_, err = a.store.Save(ctx, &j.Window, nil)
	case status == druid.Failed:
		if row := a.druid.Report(ctx, j.TaskID).BadRow; row != "" {
			why += "; " + row
		}
		return a.fail(ctx, j, cmp.Or(why, "the task failed"))
	case status == druid.Unknown && !j.Unsent:
		return a.fail(ctx, j, "Druid has forgotten the task")
	case status == druid.Running && j.Unsent:
		j.Unsent = false
		_, err = a.store.Save(ctx, &j.Window, nil)
	}
	return err
}

// doubt returns a note for a task that succeeded without keeping a row, as it does
// if seconds are read as milliseconds, or if the files are a level further down.
// An hour in which nothing happened looks the same, so it is no failure.
func (a *Agent) doubt(ctx context.Context, j *job) string {
	r := a.druid.Report(ctx, j.TaskID)
	if !r.Counted || r.Kept > 0 || j.src.Path == nil {
		return ""
	}
	note := fmt.Sprintf("no row has a time in the window, out of %d; if that is wrong, check TIMESTAMP and the path", r.Outside)
	if r.Outside == 0 {
		note = "Druid found no rows; if that is wrong, check that the path reaches down to the files"
	}
	a.about(j.src, &j.Window).Warn(note, "task", j.TaskID)
	return note
}

// filesMoved reports whether a compaction may be why a task failed.
func (a *Agent) filesMoved(ctx context.Context, j *job) bool {
	if !j.src.Success || j.Inputs == "" {
		return false
	}
	in, err := a.places.input(ctx, j.src.Statement, j.Start)
	return !errors.Is(err, statement.ErrUnfit) && (err != nil || in.digest != j.Inputs)
}

// reopen makes a window due, with all its attempts.
func reopen(w *state.Window) {
	w.Status, w.GivenUp, w.Attempts, w.Again, w.Due = state.NotDone, false, 0, false, time.UnixMilli(0)
}

func (a *Agent) succeed(ctx context.Context, j *job, note string) error {
	j.Status, j.Unsent, j.Note = state.Done, false, note
	if j.Attempts++; j.Again {
		reopen(&j.Window)
	}
	if saved, err := a.store.Save(ctx, &j.Window, nil); !saved {
		return err
	}
	a.count(func(s *Summary) {
		s.Done++
		delete(a.failures, j.ID)
	})
	a.about(j.src, &j.Window).Info("done", "task", j.TaskID)
	return nil
}

func (a *Agent) fail(ctx context.Context, j *job, why string) error {
	j.Status, j.Unsent, j.Note, j.Due = state.NotDone, false, druid.Brief(why), time.Now().Add(a.cfg.retryDelay)
	j.Attempts++
	log := a.about(j.src, &j.Window).With("task", j.TaskID, "attempt", j.Attempts, "error", j.Note)
	if j.GivenUp = j.Attempts >= a.cfg.attempts; j.Again {
		reopen(&j.Window)
	}
	var alert *state.Alert
	if j.GivenUp && a.send != nil {
		alert = &state.Alert{Source: j.src.Name, GivenUp: true, Windows: 1, First: j.Start, Last: j.Start, Note: j.Note}
	}
	if saved, err := a.store.Save(ctx, &j.Window, alert); !saved {
		return err
	}
	a.noteFailure(j, j.Note)
	if j.GivenUp {
		log.Warn("given up")
	} else {
		log.Warn("the attempt failed, and will be made again")
	}
	return nil
}

// noteFailure keeps a failure for the end of the run, if that will report it.
func (a *Agent) noteFailure(j *job, why string) {
	a.count(func(*Summary) {
		if a.failures != nil {
			a.failures[j.ID] = Failure{j.src.Name, j.Start, j.Attempts, j.GivenUp, j.TaskID, why}
		}
	})
}
