package state

import (
	"context"
	"database/sql"
	"time"
)

// The values of a status, which are Sql4D's.
const (
	NotDone    = "not_done"
	InProgress = "in_progress"
	Done       = "done"
)

// Premature is the Revision of a window that was done before it had its markers.
// It is no marker's, so the window is indexed again when they come.
const Premature = -1

// A Window is a row of StatusTrail.
type Window struct {
	ID      int64
	Start   time.Time
	Status  string
	GivenUp bool
	// Attempts have ended, since the window was last given all of them.
	Attempts int

	// TaskID is that of the latest task. Tasks counts them, and never goes back.
	TaskID string
	Tasks  int64
	// Unsent says that the overlord has not been seen to have TaskID.
	Unsent bool
	// Again says that a rerun was asked for after TaskID was chosen.
	Again bool

	// A window that is NotDone is left alone until Due, and while Awaiting a marker.
	Due      time.Time
	Awaiting bool
	// Revision and Inputs describe the markers and the files that TaskID was made from.
	Revision int64
	Inputs   string

	// Note says why the latest attempt failed, or what else people should know.
	Note string

	version int64
}

// windows returns those within the source's interval that meet a condition, newest first.
func (s *Store) windows(ctx context.Context, src Source, before time.Time, limit int, index, condition string, args ...any) ([]Window, error) {
	return collect(ctx, s.db, func(w *Window) []any {
		return []any{&w.ID, millis{&w.Start}, &w.Status, &w.GivenUp, &w.Attempts, &w.TaskID, &w.Tasks, &w.Unsent, &w.Again,
			millis{&w.Due}, &w.Awaiting, &w.Revision, &w.Inputs, &w.Note, &w.version}
	}, `SELECT id, nominalTime, status, givenUp, attemptsDone, COALESCE(taskId, ''), tasksMade, unsent, again,
		dueTime, awaiting, revision, COALESCE(inputs, ''), COALESCE(note, ''), version FROM `+s.trailBy(index)+`
		WHERE `+condition+` AND dataSourceId = ? AND nominalTime >= ? AND nominalTime < ? ORDER BY nominalTime DESC LIMIT ?`,
		append(args, src.ID, src.Grid.Start.UnixMilli(), min(before.UnixMilli(), src.Grid.End.UnixMilli()), limit)...)
}

// Before returns the newest windows that start before t.
func (s *Store) Before(ctx context.Context, src Source, t time.Time, limit int) ([]Window, error) {
	return s.windows(ctx, src, t, limit, "StatusTrailWindow", "1 = 1")
}

// Due returns the newest windows that need a task now.
func (s *Store) Due(ctx context.Context, src Source, now time.Time, limit int) ([]Window, error) {
	return s.windows(ctx, src, src.Grid.End, limit, "StatusTrailQueue",
		"status = 'not_done' AND givenUp = 0 AND awaiting = 0 AND dueTime <= ?", now.UnixMilli())
}

// InProgress returns the windows that have a task, sent or not.
func (s *Store) InProgress(ctx context.Context, src Source) ([]Window, error) {
	// The other two conditions are for the index's sake.
	return s.windows(ctx, src, src.Grid.End, 1<<30, "StatusTrailQueue", "status = 'in_progress' AND givenUp = 0 AND awaiting = 0")
}

// Save stores w, and the alert if there is one, unless the row has been written
// since w was read. It reports whether it did.
func (s *Store) Save(ctx context.Context, w *Window, alert *Alert) (saved bool, err error) {
	err = s.db.InTx(ctx, func(tx *sql.Tx) error {
		n, err := change(ctx, tx, `UPDATE StatusTrail SET status = ?, givenUp = ?, attemptsDone = ?, taskId = NULLIF(?, ''),
			tasksMade = ?, unsent = ?, again = ?, dueTime = ?, awaiting = ?, revision = ?, inputs = ?, note = ?,
			slaOver = (slaOver OR ?), version = version + 1 WHERE id = ? AND version = ?`,
			w.Status, w.GivenUp, w.Attempts, w.TaskID, w.Tasks, w.Unsent, w.Again, w.Due.UnixMilli(), w.Awaiting,
			w.Revision, w.Inputs, w.Note, w.Status == Done || w.GivenUp, w.ID, w.version)
		if saved = n > 0; saved && alert != nil {
			err = alert.insert(ctx, tx)
		}
		return err
	})
	if saved = saved && err == nil; saved {
		w.version++
	}
	return saved, err
}

// Rerun gives all their attempts back to the windows that overlap [from, to),
// or to those of them that were given up, and returns how many they are.
func (s *Store) Rerun(ctx context.Context, src Source, from, to time.Time, onlyGivenUp bool) (int64, error) {
	// A window never has two tasks at once, so one that may have a task goes again afterwards.
	return change(ctx, s.db, `UPDATE StatusTrail SET again = (status = 'in_progress' OR unsent = 1),
		status = CASE status WHEN 'done' THEN 'not_done' ELSE status END,
		givenUp = 0, attemptsDone = 0, dueTime = 0, version = version + 1
		WHERE dataSourceId = ? AND nominalTime >= ? AND nominalTime < ? AND givenUp >= ?`,
		src.ID, max(from.Add(-src.Grid.Step()).UnixMilli()+1, src.Grid.Start.UnixMilli()),
		min(to.UnixMilli(), src.Grid.End.UnixMilli()), onlyGivenUp)
}

// A Tally counts the windows that are alike in three ways.
type Tally struct {
	Status       string
	GivenUp, Old bool
	Windows      int64
}

// Count tallies a source's windows. The old ones are those that start before old.
func (s *Store) Count(ctx context.Context, src Source, old time.Time) ([]Tally, error) {
	return collect(ctx, s.db, func(t *Tally) []any { return []any{&t.Status, &t.GivenUp, &t.Old, &t.Windows} },
		`SELECT status, givenUp, nominalTime < ?, COUNT(*) FROM StatusTrail
		WHERE dataSourceId = ? AND nominalTime >= ? AND nominalTime < ? GROUP BY 1, 2, 3`,
		old.UnixMilli(), src.ID, src.Grid.Start.UnixMilli(), src.Grid.End.UnixMilli())
}
