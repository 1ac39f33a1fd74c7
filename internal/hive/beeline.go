package hive

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/magiconair/properties"

	"github.com/kafkahadooploader/kafka-hadoop-loader/internal/usage"
)

// beelineFlags make each line one statement, and the results unambiguous.
var beelineFlags = []string{
	"--entireLineAsCommand=true", "--allowMultiLineCommand=false", "--force=true",
	"--outputformat=xmlelements", "--nullemptystring=true", "--convertBinaryArrayToString=true",
	"--silent=false", "--verbose=false", "--color=false", "--fastConnect=true", "--showElapsedTime=true",
	"--historyFile=" + os.DevNull,
}

type beelineDialer struct {
	url     *jdbcURL
	program string
}

func newBeelineDialer(u *jdbcURL, program string) (dialer, error) {
	candidates := []string{program}
	if program == "" {
		candidates = []string{"beeline"}
		if home := os.Getenv("HIVE_HOME"); home != "" {
			candidates = append(candidates, filepath.Join(home, "bin", "beeline"))
		}
	}
	var err error
	for _, candidate := range candidates {
		if program, err = exec.LookPath(candidate); err == nil {
			return beelineDialer{url: u, program: program}, nil
		}
	}
	return nil, usage.Errorf("Hive's URL %s, so it takes beeline: %w; put beeline in PATH, or set HIVE_HOME", u.needsBeeline, err)
}

// A beelineSession types into one beeline, and reads what it prints.
type beelineSession struct {
	url    *jdbcURL
	cmd    *exec.Cmd
	input  io.WriteCloser
	pipe   *os.File // its standard output and error, in the order written
	output *bufio.Reader
}

func (d beelineDialer) dial(ctx context.Context) (session, error) {
	login, err := d.writeLogin()
	if err != nil {
		return nil, err
	}
	defer os.Remove(login) //nolint:errcheck // nothing more can be done
	s, err := d.start()
	if err != nil {
		return nil, err
	}
	said, err := s.send(ctx, "!properties "+login)
	if err == nil {
		err = connected(said)
	}
	if err != nil {
		s.kill()
		_ = s.close(ctx)
		return nil, errors.New(d.url.redact(err.Error()))
	}
	return s, nil
}

// writeLogin puts the URL and the password in a file that only the user can
// read, for as long as the login takes. All users can read a command line.
func (d beelineDialer) writeLogin() (string, error) {
	p := properties.NewProperties()
	p.DisableExpansion = true
	p.MustSet("url", d.url.text)
	p.MustSet("driver", "org.apache.hive.jdbc.HiveDriver")
	p.MustSet("user", d.url.user) // beeline would ask for any that is missing
	p.MustSet("password", d.url.password)
	f, err := os.CreateTemp("", "beeline-*.properties")
	if err != nil {
		return "", err
	}
	_, err = p.Write(f, properties.ISO_8859_1)
	if err = errors.Join(err, f.Close()); err != nil {
		_ = os.Remove(f.Name())
		return "", err
	}
	return f.Name(), nil
}

func (d beelineDialer) start() (*beelineSession, error) {
	ours, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	s := &beelineSession{url: d.url, cmd: exec.Command(d.program, beelineFlags...), pipe: ours, output: bufio.NewReader(ours)}
	s.cmd.Stdout, s.cmd.Stderr = theirs, theirs
	s.cmd.Env = append(os.Environ(), "HADOOP_CLIENT_OPTS="+os.Getenv("HADOOP_CLIENT_OPTS")+
		" -Djline.terminal=jline.UnsupportedTerminal -Dfile.encoding=UTF-8 -Dsun.stdout.encoding=UTF-8 -Dsun.stderr.encoding=UTF-8")
	// beeline is a script, so its group is what must be killed. With no
	// terminal it cannot be stopped for touching one.
	s.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if s.input, err = s.cmd.StdinPipe(); err == nil {
		err = s.cmd.Start()
	}
	if err != nil {
		_ = ours.Close()
		return nil, fmt.Errorf("starting beeline: %w", err)
	}
	return s, nil
}

// send types a line, and returns what beeline prints until it reads the next.
// That is a command which it does not know, and names in its complaint.
func (s *beelineSession) send(ctx context.Context, line string) (string, error) {
	defer context.AfterFunc(ctx, s.kill)()
	mark := "end" + rand.Text()
	// beeline echoes as it reads, so a long line would fill both pipes. If
	// the write fails, beeline has ended, and the read says so.
	go func() { _, _ = io.WriteString(s.input, line+"\n!"+mark+"\n") }()

	var said strings.Builder
	for {
		text, err := s.output.ReadString('\n')
		if strings.Contains(text, ": "+mark) {
			return strings.Replace(said.String(), line, "", 1), nil
		}
		if !strings.Contains(text, mark) {
			said.WriteString(text)
		}
		if err != nil {
			return "", fmt.Errorf("beeline ended: %s", lastWords(s.url.redact(said.String())))
		}
	}
}

func (s *beelineSession) run(ctx context.Context, sql string, _ bool) ([][]string, error) {
	line, err := oneLine(sql)
	if err != nil {
		return nil, err
	}
	// !sql keeps a statement from being taken for one of beeline's commands.
	said, err := s.send(ctx, "!sql "+line)
	if err != nil {
		return nil, err
	}
	return outcome(said, s.url.redact)
}

func (s *beelineSession) kill() {
	_ = syscall.Kill(-s.cmd.Process.Pid, syscall.SIGKILL) // fails only if it has ended
	_ = s.pipe.Close()
}

func (s *beelineSession) close(ctx context.Context) error {
	defer context.AfterFunc(ctx, s.kill)()
	defer s.pipe.Close()
	_ = s.input.Close()
	_, _ = io.Copy(io.Discard, s.output)
	_ = s.cmd.Wait() // its code repeats the fate of the last line
	return nil
}
