package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/kafkahadooploader/kafka-hadoop-loader/internal/agent/state"
	"github.com/kafkahadooploader/kafka-hadoop-loader/internal/agent/statement"
)

// horizon returns the time before which a statement's windows exist. One that
// waits for a marker exists from its start, so that it can be seen to be late.
func (c *Config) horizon(st *statement.Statement, now time.Time) time.Time {
	if st.Success {
		return now
	}
	return now.Add(-c.delay)
}

// overdue returns the time before which a window that starts is late. No marker
// comes before a window's end, so for those that wait, slaTime counts from there.
func (c *Config) overdue(st *statement.Statement, now time.Time) time.Time {
	if st.Success {
		now = now.Add(-st.Grid.Step())
	}
	return now.Add(-c.sla)
}

// generate adds the windows whose time has come, and reads up to twice markers
// of each source's markers.
func (a *Agent) generate(ctx context.Context, markers int) error {
	var errs []error
	for _, src := range *a.sources.Load() {
		added, err := a.store.Generate(ctx, src, a.cfg.horizon(src.Statement, time.Now()))
		if added > 0 {
			a.count(func(s *Summary) { s.Generated += added })
			a.log.Info("generated windows", "source", src.Name, "windows", added)
		}
		if err == nil && src.Success {
			err = a.watch(ctx, src, markers)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", src.Name, err))
		}
	}
	return errors.Join(errs...)
}

// watch looks at the markers of the newest windows, and of a slice of the older
// ones that moves on each time. So a round costs the same however long the
// history is, and yet no late record is too late.
func (a *Agent) watch(ctx context.Context, src state.Source, markers int) error {
	limit := max(2, markers/len(src.Path.Buckets(src.Grid.Start, src.Grid.Window(1))))
	newest, err := a.store.Before(ctx, src, src.Grid.End, limit)
	if err != nil || len(newest) < limit {
		return cmp.Or(err, a.review(ctx, src, newest))
	}
	from, err := a.store.Bookmark(ctx, src)
	if err != nil {
		return err
	}
	if last := newest[limit-1].Start; !from.After(src.Grid.Start) || from.After(last) {
		from = last
	}
	older, err := a.store.Before(ctx, src, from, limit)
	if err != nil {
		return err
	}
	next := src.Grid.Start
	if len(older) > 0 {
		next = older[len(older)-1].Start
	}
	return cmp.Or(a.review(ctx, src, append(newest, older...)), a.store.SetBookmark(ctx, src, next))
}

// review makes a window due when its markers have come, or have changed since it ended.
func (a *Agent) review(ctx context.Context, src state.Source, windows []state.Window) (unfit error) {
	place, err := a.places.open(ctx, src.Path)
	if err != nil {
		return err
	}
	seen := map[string]marker{} // short windows share a bucket
	for _, w := range windows {
		ended := w.Status == state.Done || w.GivenUp
		if !ended && !w.Awaiting {
			continue
		}
		markers, err := readMarkers(ctx, place, src.Statement, w.Start, seen)
		unwatched := w.Revision == 0 && w.Status == state.Done // it was done before the source came to wait for markers
		switch revision := revisionOf(markers); {
		case errors.Is(err, errNoMarker) && unwatched:
			w.Revision = state.Premature
		case errors.Is(err, errNoMarker):
			continue
		case errors.Is(err, errBadMarker), errors.Is(err, fs.ErrPermission):
			unfit = cmp.Or(unfit, err)
			continue
		case err != nil:
			return err
		case w.Awaiting:
			w.Awaiting = false
		case w.Revision == revision:
			continue
		case unwatched:
			w.Revision = revision
		default:
			a.about(src, &w).Info("the marker has changed, so the window is indexed again")
			reopen(&w)
		}
		if _, err := a.store.Save(ctx, &w, nil); err != nil {
			return err
		}
	}
	return unfit
}
