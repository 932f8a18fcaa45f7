package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"time"

	"github.com/wilt/wilt/bench/internal/harness"
	"github.com/wilt/wilt/bench/internal/peer"
	"github.com/wilt/wilt/bench/internal/workload"
)

// trialVariable holds the trial that a child process is to run, as JSON.
const trialVariable = "WILT_BENCH_TRIAL"

// trial is one run of a part on one side. Each has a process of its own, so that no
// peer's heap slows or spaces out another's collections.
type trial struct {
	Measure       string
	Entries, Part int
	Side          string
	Rows          *regexp.Regexp
	Window        time.Duration
	Traces        []traceCase

	ctx     context.Context
	work    workload.Workload
	samples []sample
}

type sample struct {
	Row   string
	Value float64
	Unit  harness.Unit
}

// spawn runs the trial in a child process.
func (t trial) spawn(ctx context.Context, baselineProgram string) (samples []sample, err error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if t.Side == baseline {
		program, t.Side = baselineProgram, wilt
	}
	request, err := json.Marshal(t)
	if err != nil {
		return nil, err
	}
	var complaint bytes.Buffer
	child := exec.CommandContext(ctx, program)
	child.Env = append(os.Environ(), trialVariable+"="+string(request))
	child.Stderr = &complaint
	child.Cancel = func() error { return child.Process.Signal(os.Interrupt) } // lets it stop its Redis
	child.WaitDelay = time.Second
	reply, err := child.Output()
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, bytes.TrimSpace(complaint.Bytes()))
	}
	err = json.Unmarshal(reply, &samples)
	return samples, err
}

// serveTrial is the child's side of spawn.
func serveTrial(ctx context.Context, request string, out io.Writer) error {
	t := trial{ctx: ctx}
	if err := json.Unmarshal([]byte(request), &t); err != nil {
		return err
	}
	p := measures[t.Measure](t.Entries)[t.Part]
	t.work = p.workload
	if err := p.run(&t); err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(t.samples)
}

func rowName(w workload.Workload, what string) string { return w.Name + ", " + what }

// record adds a sample to the row of that name under the trial's workload.
func (t *trial) record(what string, value float64, unit harness.Unit) {
	t.recordRow(rowName(t.work, what), value, unit)
}

func (t *trial) recordRow(row string, value float64, unit harness.Unit) {
	if t.Rows.MatchString(row) {
		t.samples = append(t.samples, sample{row, value, unit})
	}
}

func (t *trial) recordTime(what string, nanoseconds float64) {
	t.record(what, nanoseconds, harness.Nanoseconds)
}

func (t *trial) recordPerEntry(what string, bytes float64) {
	t.record(what+" per entry", bytes/float64(t.work.Entries), harness.Bytes)
}

// open returns the trial's peer, empty.
func (t *trial) open(c peer.Config) (peer.Peer, error) {
	c.Workload = t.work
	return peer.Openers[t.Side](c)
}

// load returns the trial's peer, holding the workload.
func (t *trial) load(c peer.Config) (peer.Peer, error) {
	p, err := t.open(c)
	if err != nil {
		return nil, err
	}
	if err := t.work.Load(0, p.Set); err != nil {
		return nil, err
	}
	return p, holds(p, t.work.Entries)
}

func holds(p peer.Peer, want int) error {
	if got := p.Len(); got != want {
		return fmt.Errorf("holds %d entries, want %d", got, want)
	}
	return nil
}
