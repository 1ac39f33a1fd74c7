package statement

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/kafkahadooploader/kafka-hadoop-loader/output"
)

const (
	maxFiles = 100_000
	maxDepth = 64
)

// ErrUnfit matches the errors of Files that say that the path is wrong for what
// is there, rather than that the file system failed.
var ErrUnfit = errors.New("the path does not fit the files")

// Files returns the files under root that the path names for each of the times,
// in order. A directory stands for all that is in it. As in Hadoop, no wildcard
// or directory gives a name that starts with _ or a dot.
func (p *Path) Files(ctx context.Context, fsys output.FS, root string, times ...time.Time) ([]string, error) {
	w := walker{fsys: fsys}
	for _, t := range times {
		dir, _ := p.dir(t)
		levels := strings.FieldsFunc(dir+p.below, func(r rune) bool { return r == '/' })
		if err := w.match(ctx, root, levels); err != nil {
			return nil, err
		}
	}
	if w.files == nil && w.passed != "" {
		return nil, fmt.Errorf("%w: nothing matches, though there is %s", ErrUnfit, w.passed)
	}
	return w.files, nil
}

type walker struct {
	fsys   output.FS
	files  []string
	passed string // something that only the last wildcard kept out
}

func (w *walker) match(ctx context.Context, dir string, levels []string) error {
	for len(levels) > 0 && !strings.ContainsAny(levels[0], globSigns) {
		dir, levels = path.Join(dir, levels[0]), levels[1:]
	}
	info, err := w.fsys.Stat(ctx, dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case len(levels) == 0:
		return w.take(ctx, dir, info, 0)
	case !info.IsDir():
		return nil
	}
	pattern, err := glob(levels[0])
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnfit, err)
	}
	return w.each(ctx, dir, func(name string, info fs.FileInfo) error {
		switch matches := pattern.MatchString(info.Name()); {
		case matches && len(levels) == 1:
			return w.take(ctx, name, info, 0)
		case matches && !info.Mode().IsRegular():
			return w.match(ctx, name, levels[1:])
		case len(levels) == 1:
			w.passed = name
		}
		return nil
	})
}

func (w *walker) take(ctx context.Context, name string, info fs.FileInfo, depth int) error {
	switch {
	case len(w.files) == maxFiles || depth > maxDepth:
		return fmt.Errorf("%w: a window has over %d files, or %d levels of directories; compact them", ErrUnfit, maxFiles, maxDepth)
	case !info.IsDir():
		w.files = append(w.files, name)
		return nil
	}
	return w.each(ctx, name, func(name string, info fs.FileInfo) error { return w.take(ctx, name, info, depth+1) })
}

// each visits what Hadoop would see in dir.
func (w *walker) each(ctx context.Context, dir string, visit func(string, fs.FileInfo) error) error {
	entries, err := w.fsys.List(ctx, dir)
	for _, e := range entries {
		if err == nil && !strings.HasPrefix(e.Name(), "_") && !strings.HasPrefix(e.Name(), ".") {
			err = visit(path.Join(dir, e.Name()), e)
		}
	}
	return err
}

var globPiece = regexp.MustCompile(`(?s)\\.|\[[^\]]+\]|.`)

// glob compiles one level of a Hadoop pattern.
func glob(level string) (*regexp.Regexp, error) {
	choices := 0
	expression := globPiece.ReplaceAllStringFunc(level, func(piece string) string {
		switch {
		case piece == "*":
			return ".*"
		case piece == "?":
			return "."
		case piece == "{":
			choices++
			return "(?:"
		case piece == "}" && choices > 0:
			choices--
			return ")"
		case piece == "," && choices > 0:
			return "|"
		case piece[0] == '[':
			return strings.Replace(piece, "[!", "[^", 1)
		}
		return regexp.QuoteMeta(strings.Replace(piece, `\`, "", min(1, len(piece)-1)))
	})
	return regexp.Compile("(?s)^" + expression + "$")
}
