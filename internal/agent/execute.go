package agent

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/kafkahadooploader/kafka-hadoop-loader/internal/agent/druid"
	"github.com/kafkahadooploader/kafka-hadoop-loader/internal/agent/state"
	"github.com/kafkahadooploader/kafka-hadoop-loader/internal/agent/statement"
	"github.com/kafkahadooploader/kafka-hadoop-loader/internal/pause"
)

const noFiles = "the window is complete, and has no files"

var errFull = errors.New("the overlord has no room")

// A job is a window, as it was read, and its source.
type job struct {
	src state.Source
	state.Window
}

// queue returns the next windows that need a task: each source's newest first,
// with the sources taking turns. A source with unsent tasks gets only those, so
// that an overlord that takes none does not make them pile up.
func (a *Agent) queue(ctx context.Context) ([]job, error) {
	current := a.sources.Load()
	sources := slices.Clone(*current)
	slices.SortStableFunc(sources, func(x, y state.Source) int { return a.served[x.ID].Compare(a.served[y.ID]) })
	const turns = 10
	var byTurn [turns][]job
	for _, src := range sources {
		windows, err := a.store.InProgress(ctx, src)
		if windows = slices.DeleteFunc(windows, func(w state.Window) bool { return !w.Unsent }); err == nil && len(windows) == 0 {
			windows, err = a.store.Due(ctx, src, time.Now(), turns)
		}
		if err != nil {
			return nil, err
		}
		for i, w := range windows[:min(turns, len(windows))] {
			byTurn[i] = append(byTurn[i], job{src, w})
		}
	}
	if a.sources.Load() != current { // an edit came between the statements and the windows
		return a.queue(ctx)
	}
	return slices.Concat(byTurn[:]...), nil
}

// A round is one pass over the queue. One goroutine decides what is sent and
// when, and the workers only wait for the overlord.
type round struct {
	*Agent
	slots chan struct{} // one for each busy worker

	mu     sync.Mutex
	flying []string        // the ids of the tasks on their way
	errs   map[int64]error // by source
	moved  bool
}

// execute runs a round, and reports whether any window got further. It stops
// with errFull when the overlord has enough tasks.
func (a *Agent) execute(ctx context.Context) (moved bool, err error) {
	jobs, err := a.queue(ctx)
	r := &round{Agent: a, slots: make(chan struct{}, a.cfg.workers), errs: map[int64]error{}}
	var workers sync.WaitGroup
	for _, j := range jobs {
		r.slots <- struct{}{}
		var task *druid.Task
		if r.failure(j.src) == nil {
			task, err = r.prepare(ctx, &j)
		}
		if err != nil {
			break
		} else if task == nil {
			<-r.slots
			continue
		}
		r.change(func() { r.flying = append(r.flying, task.ID) })
		a.nextTask, a.served[j.src.ID] = time.Now().Add(a.cfg.pace), time.Now()
		workers.Go(func() {
			err := r.passed(a.submit(ctx, &j, *task))
			r.change(func() {
				r.flying = slices.DeleteFunc(r.flying, func(id string) bool { return id == task.ID })
				r.errs[j.src.ID] = cmp.Or(r.errs[j.src.ID], err)
			})
			<-r.slots
		})
	}
	workers.Wait()
	for _, j := range jobs {
		err = cmp.Or(r.failure(j.src), err)
	}
	return r.moved, err
}

func (r *round) change(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

func (r *round) failure(src state.Source) (err error) {
	r.change(func() { err = r.errs[src.ID] })
	return err
}

// passed notes that a window has left the queue, unless err says otherwise.
func (r *round) passed(err error) error {
	r.change(func() { r.moved = r.moved || err == nil })
	return err
}

// prepare takes step 1, and returns the task. It returns nil if the window
// needs none now, or if another agent was quicker.
func (r *round) prepare(ctx context.Context, j *job) (*druid.Task, error) {
	if err := pause.For(ctx, time.Until(r.nextTask)); err != nil {
		return nil, err
	}
	in, err := r.places.input(ctx, j.src.Statement, j.Start)
	if err != nil || in.source == nil {
		return nil, r.passed(r.withoutTask(ctx, j, in, err))
	}
	if err := r.checkRoom(ctx, j.TaskID); err != nil {
		return nil, err
	}
	if j.Status != state.InProgress {
		if !j.Unsent { // or else Druid may have that id, and must not get a second
			j.Tasks++
			j.TaskID, j.Unsent, j.Revision, j.Inputs = taskID(j, in.revision), true, in.revision, in.digest
		}
		j.Status = state.InProgress
		if saved, err := r.store.Save(ctx, &j.Window, nil); !saved {
			return nil, r.passed(err)
		}
	}
	if in.cutShort != nil {
		r.about(j.src, &j.Window).Warn("the marker says that the loader may have passed records over", "cut_short", in.cutShort)
	}
	task := druid.NewTask(j.src.Statement, j.Start, in.source, r.cfg.badRows)
	task.ID = j.TaskID
	return &task, nil
}

// taskID depends only on what is stored, so that all agents would choose the same.
func taskID(j *job, revision int64) string {
	sum := sha256.Sum256(fmt.Append(nil, j.src.Salt, "/", revision))
	return fmt.Sprintf("khl_%.64s_%s_%d_%.4x", j.src.Name, j.Start.Format("20060102T1504Z"), j.Tasks, sum)
}

// withoutTask deals with a window that has nothing to read, for the given reason or for none.
func (a *Agent) withoutTask(ctx context.Context, j *job, in input, why error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case why == nil:
		j.Revision, j.Again = in.revision, false
		return a.succeed(ctx, j, noFiles)
	case errors.Is(why, statement.ErrUnfit):
		j.Revision = in.revision
		return a.fail(ctx, j, why.Error())
	case !errors.Is(why, errNoMarker):
		a.about(j.src, &j.Window).Warn("the window must wait", "error", why)
		a.noteFailure(j, druid.Brief(why.Error()))
	}
	j.Status, j.Awaiting = state.NotDone, true
	_, err := a.store.Save(ctx, &j.Window, nil)
	return err
}

// checkRoom asks before every task, since others send tasks too.
func (r *round) checkRoom(ctx context.Context, own string) error {
	var flying []string
	r.change(func() { flying = slices.Clone(r.flying) }) // first, or one could land unseen
	tasks, err := r.druid.Outstanding(ctx)
	if err != nil {
		return err
	}
	for _, id := range flying {
		tasks[id] = true
	}
	if delete(tasks, own); len(tasks) >= r.cfg.maxTasks {
		return fmt.Errorf("%w: its outstanding ingestion tasks have reached maxAtGivenTime=%d", errFull, r.cfg.maxTasks)
	}
	return nil
}

// submit takes steps 2 and 3.
func (a *Agent) submit(ctx context.Context, j *job, task druid.Task) error {
	err := a.druid.Submit(ctx, task)
	if errors.Is(err, druid.ErrRefused) {
		return a.fail(ctx, j, err.Error())
	} else if err != nil {
		return err
	}
	a.count(func(s *Summary) { s.Submitted++ })
	a.about(j.src, &j.Window).Info("submitted", "task", task.ID, "attempt", j.Attempts+1)
	j.Unsent = false
	_, err = a.store.Save(ctx, &j.Window, nil)
	return err
}
