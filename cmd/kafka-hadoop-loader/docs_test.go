package main

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kafkahadooploader/kafka-hadoop-loader/internal/settings"
)

func manual(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile("../../docs/command-line.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestManualNamesEveryFlag(t *testing.T) {
	pages, err := filepath.Glob("../../docs/*.md")
	if err != nil {
		t.Fatal(err)
	}
	var text string
	for _, page := range pages {
		content, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		text += string(content)
	}
	known := newSession(io.Discard, io.Discard).known()
	for _, o := range known {
		want := "`" + strings.TrimSpace("--"+o.Name+" "+o.Arg) + "`"
		if o.Short != "" {
			want = "`-" + o.Short + "`, " + want
		}
		if !strings.Contains(text, want) {
			t.Errorf("the manual lacks %s", want)
		}
	}
	for _, m := range regexp.MustCompile("`--([a-z-]+)").FindAllStringSubmatch(manual(t), -1) {
		if settings.Find(known, m[1]) == nil {
			t.Errorf("the manual has --%s, and the program does not", m[1])
		}
	}
}

// The examples in the help run with the config file in the manual.
func TestExamplesAreAccepted(t *testing.T) {
	_, file, _ := strings.Cut(manual(t), "```yaml\n")
	file, _, _ = strings.Cut(file, "```")
	path := filepath.Join(t.TempDir(), "loader.yaml")
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range newSession(io.Discard, io.Discard).all {
		for line := range strings.Lines(c.examples) {
			if strings.HasPrefix(line, "#") || c.run == nil {
				continue
			}
			line, _, _ = strings.Cut(strings.ReplaceAll(line, "/etc/loader.yaml", path), ">")
			if got := invoke(t, line, nothing); got.code != 0 || !strings.HasPrefix(got.command, c.name) {
				t.Errorf("%s: %+v", line, got)
			}
		}
	}
}
