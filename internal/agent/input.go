package agent

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kafkahadooploader/kafka-hadoop-loader/internal/agent/druid"
	"github.com/kafkahadooploader/kafka-hadoop-loader/internal/agent/statement"
	"github.com/kafkahadooploader/kafka-hadoop-loader/output"
)

// places keeps a file system open for each path's root.
type places struct {
	hadoop output.TargetConfig

	mu    sync.Mutex
	byURL map[string]*output.Target
}

func newPlaces(cfg *Config) *places {
	return &places{hadoop: cfg.Hadoop, byURL: map[string]*output.Target{}}
}

func (p *places) open(ctx context.Context, at *statement.Path) (*output.Target, error) {
	cfg := p.hadoop
	if cfg.URL = cmp.Or(at.Root, "."); at.Local {
		cfg = output.TargetConfig{URL: "file://" + at.Root}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byURL[cfg.URL] == nil {
		place, err := output.OpenTarget(ctx, cfg)
		if err != nil {
			return nil, err
		}
		p.byURL[cfg.URL] = place
	}
	return p.byURL[cfg.URL], nil
}

func (p *places) close() (err error) {
	for _, place := range p.byURL {
		err = errors.Join(err, place.FS.Close())
	}
	return err
}

// An input is what a window's task would read now.
type input struct {
	// source is nil if the window is complete, and has no files.
	source druid.Input
	// These are set if the statement waits for markers.
	revision int64
	digest   string // of the files' names
	cutShort []string
}

// input returns an error that matches statement.ErrUnfit if an attempt would fail.
// After any other, it is too early to try.
func (p *places) input(ctx context.Context, st *statement.Statement, start time.Time) (input, error) {
	switch {
	case st.Path == nil:
		return input{source: druid.Values(st)}, nil
	case !st.Success && !st.Path.Local:
		return input{source: druid.Glob(st.Path.At(start))}, nil
	}
	place, err := p.open(ctx, st.Path)
	if st.Success && err != nil {
		return input{}, err
	} else if st.Success {
		return completeInput(ctx, place, st, start)
	}
	// Druid's own search of a local directory would take markers and hidden files too.
	var files []string
	if err == nil {
		files, err = st.Path.Files(ctx, place.FS, place.Root, start)
	}
	if err == nil && files == nil {
		err = fmt.Errorf("the agent's machine has no %s", st.Path.At(start))
	}
	if err != nil && !errors.Is(err, statement.ErrUnfit) {
		err = fmt.Errorf("%w: %w", statement.ErrUnfit, err)
	}
	return input{source: druid.LocalFiles(files)}, err
}

// completeInput names every file. A pattern that Druid expanded during a
// compaction would give a short window and no error; a named file that has gone
// fails the task. A swap takes the markers away and writes them anew, so the
// list is whole if they are the same before and after.
func completeInput(ctx context.Context, place *output.Target, st *statement.Statement, start time.Time) (input, error) {
	before, err := readMarkers(ctx, place, st, start, map[string]marker{})
	if err != nil {
		return input{}, err
	}
	in := input{revision: revisionOf(before)}
	var times []time.Time
	for _, m := range before {
		times, in.cutShort = append(times, m.Start), append(in.cutShort, m.CutShort...)
	}
	files, listErr := st.Path.Files(ctx, place.FS, place.Root, times...)
	after, err := readMarkers(ctx, place, st, start, map[string]marker{})
	if err == nil && !slices.EqualFunc(before, after, func(a, b marker) bool { return a.written.Equal(b.written) && a.Revision == b.Revision }) {
		err = fmt.Errorf("%w, which was being rewritten", errNoMarker)
	}
	if err = cmp.Or(err, listErr); err != nil || files == nil {
		return in, err
	}
	in.digest = fmt.Sprintf("%.16x", sha256.Sum256([]byte(strings.Join(files, "\n"))))
	if site := strings.TrimSuffix(place.URL, place.Root); site == "file://" {
		in.source = druid.LocalFiles(files)
	} else {
		in.source = druid.HadoopFiles(site, files)
	}
	return in, nil
}
