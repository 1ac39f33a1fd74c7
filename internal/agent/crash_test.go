package agent

import (
	"errors"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"
)

var errInjected = errors.New("injected")

// Each mishap happens at one step. It returns that step's error, and whether the agent is dead.
var mishaps = map[string]func(w *world, what string, do func() error) (dead bool, err error){
	"killed": func(*world, string, func() error) (bool, error) { return true, errInjected },
	"failed": func(*world, string, func() error) (bool, error) { return false, errInjected },
	"reply lost": func(_ *world, _ string, do func() error) (bool, error) {
		return false, errors.Join(do(), errInjected)
	},
	"overtaken by another agent": func(w *world, what string, do func() error) (bool, error) {
		if what != "COMMIT" { // the other would only wait for the lock
			_, _ = w.agent(nil).Once(w.Context()) // one window always fails
		}
		return false, do()
	},
}

// Whatever happens at whichever step, each attempt runs exactly once, no window
// has two tasks at a time, and the news is mailed.
func TestMishapAtEveryStep(t *testing.T) {
	for name, mishap := range mishaps {
		t.Run(name, func(t *testing.T) {
			steps := 0
			for reached := true; reached && !t.Failed(); steps++ {
				simulate(t, "maxRetries = 2, retryDelay = 0, numWorkers = 1, mail.interval = 60, druid.timeout = 1h", func(w *world) {
					reached = suffer(w, steps, mishap)
				})
			}
			if t.Logf("%d steps", steps); steps < 50 {
				t.Error("that is too few to be all")
			}
		})
	}
}

func suffer(w *world, at int, mishap func(*world, string, func() error) (bool, error)) (reached bool) {
	w.define("a", "1999-12-30 AND 2000-01-01", "day")
	w.overlord.fails = func(t *task) bool { return t.window() == "a 12-30T00:00" || t.attempt == 1 }
	var (
		mu   sync.Mutex
		dead bool
		step string
	)
	victim := w.agent(func(what string, do func() error) (err error) {
		mu.Lock()
		now, gone := at == 0, dead
		at--
		mu.Unlock()
		switch {
		case gone:
			return errInjected
		case !now:
			return do()
		}
		gone, err = mishap(w, what, do)
		mu.Lock()
		defer mu.Unlock()
		dead, step = gone, what
		return err
	})
	_, _ = victim.Once(w.Context()) // whatever it says, the next run must put things right
	time.Sleep(mailLease)
	_, _ = w.agent(nil).Once(w.Context())
	time.Sleep(time.Hour)
	equal(w, "tasks of a third run, after "+step, w.once().Submitted, 0)

	last := map[string]*task{}
	for _, t := range w.overlord.ours() {
		if before := last[t.window()]; before != nil && t.sent.Before(before.ends) {
			w.Errorf("after %s, %s and %s ran together", step, before.ID, t.ID)
		}
		last[t.window()] = t
	}
	for t := range maps.Values(last) {
		equal(w, "tasks of "+t.window()+", after "+step, t.attempt, 2)
	}
	equal(w, "the windows, after "+step, w.windows("a"), "failed:2 done:2")
	news := strings.Join(w.subjects(), "; ")
	contains(w, news, "1 window given up", " late")
	if strings.Contains(news, "2 windows given up") || len(w.mails) > 2 {
		w.Errorf("after %s, the mails were: %s", step, news)
	}
	return step != ""
}

func TestAgentsSideBySide(t *testing.T) {
	simulate(t, "retryDelay = 1, work.execute.maxAtGivenTime = 100", func(w *world) {
		w.define("a", "1999-12-31 AND 1999-12-31T20", "hour")
		w.overlord.latency = 300 * time.Millisecond
		w.overlord.fails = func(t *task) bool { return t.attempt == 1 }
		for range 3 {
			w.serve()
		}
		pass(10 * time.Minute)
		equal(t, "tasks", len(w.overlord.ours()), 40)
		equal(t, "windows", w.windows("a"), strings.TrimSpace(strings.Repeat("done:2 ", 20)))
		equal(t, "mails", len(w.subjects()) <= 1, true)
	})
}

func TestTaskIDIsStoredFirst(t *testing.T) {
	simulate(t, "", func(w *world) {
		w.define("a", "1999-12-31 AND 2000-01-01", "day")
		var stored WindowStatus
		_, err := w.agent(func(what string, do func() error) error {
			if strings.HasPrefix(what, "POST") {
				status, _ := w.agent(nil).Status(w.Context(), Selection{})
				stored = status.Sources[0].Windows[0]
			}
			return do()
		}).Once(w.Context())
		check(t, err)
		equal(t, "the id", stored.Task, w.overlord.ours()[0].ID)
		contains(t, stored, "khl_a_19991231T0000Z_1_", "has not confirmed")
	})
}
