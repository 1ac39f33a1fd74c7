package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"time"

	"github.com/kafkahadooploader/kafka-hadoop-loader/internal/agent/statement"
	"github.com/kafkahadooploader/kafka-hadoop-loader/loader"
	"github.com/kafkahadooploader/kafka-hadoop-loader/output"
)

const (
	markerName    = "_SUCCESS"
	markerVersion = 1
	maxMarker     = 4 << 20
)

var (
	errNoMarker  = errors.New("waiting for " + markerName)
	errBadMarker = errors.New("cannot go by " + markerName)
)

// A marker is a bucket's _SUCCESS, as docs/output.md describes it.
type marker struct {
	Version    int
	Revision   int64
	Start, End time.Time
	CutShort   []string `json:"cut_short"`

	written time.Time
}

// revisionOf changes if any of the markers' revisions does, since those only rise.
func revisionOf(markers []marker) (sum int64) {
	for _, m := range markers {
		sum += m.Revision
	}
	return sum
}

// readMarkers returns those of all the buckets that a window overlaps. It takes
// what it can from seen, and adds the rest.
func readMarkers(ctx context.Context, place *output.Target, st *statement.Statement, start time.Time, seen map[string]marker) ([]marker, error) {
	var markers []marker
	for _, b := range st.Path.Buckets(start, start.Add(st.Grid.Step())) {
		if _, ok := seen[b.Dir]; !ok {
			m, err := readMarker(ctx, place, b)
			if errors.Is(err, fs.ErrNotExist) {
				return nil, fmt.Errorf("%w in %s", errNoMarker, path.Join(place.Root, b.Dir))
			} else if err != nil {
				return nil, err
			}
			seen[b.Dir] = m
		}
		markers = append(markers, seen[b.Dir])
	}
	return markers, nil
}

func readMarker(ctx context.Context, place *output.Target, b output.Bucket) (marker, error) {
	dir := path.Join(place.Root, b.Dir)
	info, err := place.FS.Stat(ctx, path.Join(dir, markerName))
	if err != nil {
		return marker{}, err
	}
	f, err := place.FS.Open(ctx, path.Join(dir, markerName))
	if err != nil {
		return marker{}, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxMarker))
	if err != nil {
		return marker{}, err
	}
	var m marker
	switch err := json.Unmarshal(data, &m); {
	case m.Version > markerVersion:
		return m, &loader.Refusal{
			Cause:  fmt.Errorf("%w in %s: it was written by a newer release: its format is version %d", errBadMarker, dir, m.Version),
			Advice: "Upgrade kafka-hadoop-loader on this machine",
		}
	case err != nil || m.Version < 1: // another program's, such as Spark's empty one
		m = marker{Revision: info.ModTime().UnixMilli(), Start: time.Unix(b.Start, 0)}
	case m.Start.Unix() != b.Start || m.End.Unix() != b.End:
		return m, fmt.Errorf("%w in %s: it is for the time from %s, and the path for that from %s; give the loader's --timezone with WAIT FOR SUCCESS IN 'zone'",
			errBadMarker, dir, m.Start.Format(time.RFC3339), time.Unix(b.Start, 0).UTC().Format(time.RFC3339))
	}
	m.written = info.ModTime()
	return m, nil
}
