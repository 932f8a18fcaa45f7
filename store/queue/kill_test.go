package queue

import (
	"bufio"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/store/durable"
)

const victimDir = "WILT_QUEUE_VICTIM"

// report is a handler that tells when a job started, and that it is done.
func report(say func(line string)) func(context.Context, Job) error {
	return func(_ context.Context, job Job) error {
		if time.Now().UnixNano() < number(job.Payload) {
			say("early " + job.ID)
		}
		time.Sleep(time.Millisecond) // so that a kill finds jobs half done
		say("done " + job.ID)
		return nil
	}
}

// victim adds and runs jobs until it is killed, or nobody reads its output.
func victim(dir string) {
	q := must(New(must(durable.Open(dir, durable.Options{})), "q", Options{Lease: 100 * time.Millisecond}))
	go func() {
		panic(q.Run(context.Background(), report(func(line string) { fmt.Println(line) })))
	}()
	for {
		id, due := randomName(), time.Now().Add(rand.N(20*time.Millisecond))
		must(q.Add(context.Background(), id, decimal(due.UnixNano()), due))
		fmt.Println("added", id)
	}
}

func TestAKilledProcessLosesNoJob(t *testing.T) {
	dir, said := t.TempDir(), map[string]map[string]bool{"added": {}, "done": {}, "early": {}}
	note := func(line string) {
		verb, id, _ := strings.Cut(line, " ")
		said[verb][id] = true
	}
	for range 5 {
		cmd := exec.CommandContext(t.Context(), os.Args[0])
		cmd.Env, cmd.Stderr = append(os.Environ(), victimDir+"="+dir), os.Stderr
		lines := bufio.NewScanner(must(cmd.StdoutPipe()))
		require.NoError(t, cmd.Start())
		enough := len(said["done"]) + 200
		for lines.Scan() {
			if note(lines.Text()); len(said["done"]) == enough {
				_ = cmd.Process.Kill()
			}
		}
		require.Error(t, cmd.Wait())
		require.GreaterOrEqual(t, len(said["done"]), enough)
	}

	s := must(durable.Open(dir, durable.Options{}))
	defer s.Close()
	q := must(New(s, "q", Options{Workers: 50}))
	left := counts(q)
	require.Positive(t, left.Running+left.Waiting, "the kill interrupted nothing")
	lines := make(chan string, 2*(left.Running+left.Waiting))
	stop := start(t, q, report(func(line string) { lines <- line }))
	await(t, q, Counts{})
	require.NoError(t, stop())
	for len(lines) > 0 {
		note(<-lines)
	}
	assert.Empty(t, said["early"])
	for id := range said["added"] {
		require.True(t, said["done"][id], id)
	}
}
