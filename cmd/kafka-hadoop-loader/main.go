// Command kafka-hadoop-loader moves Kafka topics into dated files on HDFS,
// exactly once. It turns flags into a loader.Config, results into text or JSON,
// and errors into exit codes; docs/command-line.md is its manual.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/kafkahadooploader/kafka-hadoop-loader/loader"
)

const program = "kafka-hadoop-loader"

// The exit codes, which exitHelp explains.
const (
	exitDone        = 0
	exitFailed      = 1
	exitUsage       = 2
	exitRefused     = 3
	exitHeld        = 4
	exitInterrupted = 130
)

const exitHelp = `    0  Done, also when there was nothing new
    1  Failed; nothing is lost, and running again is safe
    2  Wrong usage or configuration
    3  Needs a person; the message gives the command that goes on
    4  Another live run holds a partition or an ETL process
  130  Interrupted`

var errInterrupted = errors.New("interrupted")

func main() {
	os.Exit(newSession(os.Stdout, os.Stderr).run(os.Args[1:]))
}

func exitCode(err error) int {
	_, refused := errors.AsType[*loader.Refusal](err)
	switch {
	case err == nil:
		return exitDone
	case errors.Is(err, errInterrupted):
		return exitInterrupted
	case refused:
		return exitRefused
	case errors.Is(err, loader.ErrUsage):
		return exitUsage
	case errors.Is(err, loader.ErrHeld):
		return exitHeld
	}
	return exitFailed
}

// interruptibly runs a command. The first signal cancels its context, and the
// second gives up waiting for it, which is as safe as any crash.
func (s *session) interruptibly(ctx context.Context, run func(context.Context) (report, error)) (report, error) {
	// timeout(1) signals a process and then its group, which is one request.
	const echo = 50 * time.Millisecond

	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(signals)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	var (
		result report
		done   = make(chan error, 1)
		first  time.Time
	)
	go func() {
		var err error
		result, err = run(ctx)
		done <- err
	}()
	for {
		select {
		case err := <-done:
			if err != nil && !first.IsZero() {
				err = interruption(err)
			}
			return result, err
		case <-signals:
			if first.IsZero() {
				first = time.Now()
				s.say("Stopping, and keeping what is done. A second signal stops at once.")
				cancel()
			} else if time.Since(first) > echo {
				return report{}, fmt.Errorf("%w twice; the next run clears up", errInterrupted)
			}
		}
	}
}

// interruption keeps the lines of err that say more than "context canceled",
// since a partition may have failed before the signal came.
func interruption(err error) error {
	others := besidesCancelling(err)
	if len(others) == 0 {
		return fmt.Errorf("%w; nothing is lost, and running again is safe", errInterrupted)
	}
	return fmt.Errorf("%w\n%s", errInterrupted, strings.Join(others, "\n"))
}

func besidesCancelling(err error) []string {
	if err == nil {
		return nil
	}
	return slices.DeleteFunc(strings.Split(err.Error(), "\n"), func(line string) bool {
		return strings.HasSuffix(line, context.Canceled.Error())
	})
}
