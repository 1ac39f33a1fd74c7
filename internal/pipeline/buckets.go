package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/kafkahadooploader/kafka-hadoop-loader/output"
)

const markerName = "_SUCCESS"

// chooseBuckets narrows each read that asks for it to the buckets that are
// complete now. It replaces the sources in p, and leaves the graph's alone.
func (g *Graph) chooseBuckets(ctx context.Context, p plan, summary *Summary) error {
	disks := &files{ctx: ctx, hadoop: g.hadoop, open: map[string]*output.Target{}}
	defer disks.close()
	for i, w := range p.Steps {
		if w.Source == nil || !w.Source.completeOnly {
			continue
		}
		narrowed := *w.Source
		narrowed.Inputs, p.Steps[i].Source = nil, &narrowed
		for _, in := range w.Source.Inputs {
			target, err := disks.target(in.Path)
			if err != nil {
				return err
			}
			search := bucketSearch{target: target, found: input{Path: target.URL}}
			if err := search.run(ctx, in.Folders); err != nil {
				return fmt.Errorf("looking for complete buckets in %s: %w", target.URL, err)
			}
			for _, dir := range search.incomplete {
				summary.Incomplete = append(summary.Incomplete, shown(join(target.URL, dir)))
			}
			if search.found.Folders != nil {
				narrowed.Inputs = append(narrowed.Inputs, search.found)
			}
		}
		if s := g.step(w.ID); narrowed.Inputs == nil && !narrowed.Optional {
			return fmt.Errorf("%s: no bucket has %s yet in %s", s.At, markerName, s.Subject)
		}
	}
	slices.Sort(summary.Incomplete)
	summary.Incomplete = slices.Compact(summary.Incomplete)
	return nil
}

// A bucketSearch finds the folders under a target that have a marker.
type bucketSearch struct {
	target     *output.Target
	found      input
	incomplete []string
}

func (b *bucketSearch) run(ctx context.Context, folders []string) error {
	if folders == nil {
		return b.visit(ctx, ".")
	}
	for _, dir := range folders {
		if err := b.visit(ctx, dir); errors.Is(err, fs.ErrNotExist) {
			b.incomplete = append(b.incomplete, dir)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (b *bucketSearch) visit(ctx context.Context, dir string) error {
	entries, err := b.target.FS.List(ctx, path.Join(b.target.Root, dir))
	if err != nil {
		return err
	}
	// A marker at the top with folders beside it is that of a whole run, and an
	// empty one at that. It says nothing of the buckets below.
	marked := slices.ContainsFunc(entries, func(e fs.FileInfo) bool { return e.Name() == markerName && (dir != "." || e.Size() > 0) })
	if marked {
		return b.take(ctx, dir, entries)
	}
	entries = slices.DeleteFunc(entries, func(e fs.FileInfo) bool { return hidden(e.Name()) || !e.IsDir() })
	if len(entries) == 0 {
		b.incomplete = append(b.incomplete, dir)
	}
	for _, e := range entries {
		if err := b.visit(ctx, path.Join(dir, e.Name())); err != nil {
			return err
		}
	}
	return nil
}

// take keeps a bucket if its marker is still there after the listing. Compaction
// takes the marker away for as long as it hides files.
func (b *bucketSearch) take(ctx context.Context, dir string, entries []fs.FileInfo) error {
	names, err := b.fileNames(ctx, dir, entries)
	if err == nil {
		_, err = b.target.FS.Stat(ctx, path.Join(b.target.Root, dir, markerName))
	}
	if errors.Is(err, fs.ErrNotExist) {
		b.incomplete = append(b.incomplete, dir)
		return nil
	}
	b.found.Folders, b.found.Files = append(b.found.Folders, dir), append(b.found.Files, names...)
	return err
}

func (b *bucketSearch) fileNames(ctx context.Context, dir string, entries []fs.FileInfo) (names []string, err error) {
	for _, e := range entries {
		switch {
		case hidden(e.Name()) && !strings.Contains(e.Name(), "="):
		case e.IsDir():
			below, err := b.target.FS.List(ctx, path.Join(b.target.Root, dir, e.Name()))
			if err != nil {
				return nil, err
			}
			more, err := b.fileNames(ctx, path.Join(dir, e.Name()), below)
			if err != nil {
				return nil, err
			}
			names = append(names, more...)
		case e.Size() > 0:
			names = append(names, e.Name())
		}
	}
	return names, nil
}
