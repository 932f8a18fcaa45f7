package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"time"

	"github.com/wilt/wilt/bench/internal/peer"
	"github.com/wilt/wilt/bench/internal/workload"
	"github.com/wilt/wilt/store"
)

// trialVariable holds the trial that a child process is to run, as JSON.
const trialVariable = "WILT_BENCH_TRIAL"

// trial is one measure of one peer on one workload. Each has a process of its
// own, so that no peer's heap slows or spaces out another's collections.
type trial struct {
	Measure  string
	Workload workload.Workload
	Peer     string
	Rows     *regexp.Regexp
	Window   time.Duration
	Traces   []traceCase

	samples []sample
}

type sample struct {
	Workload, Row, Unit, Peer string
	Value                     float64
}

func (t *trial) String() string { return t.Measure + " " + t.Workload.Name + " " + t.Peer }

// spawn runs the trial in a child process.
func (t *trial) spawn() ([]sample, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	request, err := json.Marshal(t)
	if err != nil {
		return nil, err
	}
	var complaint bytes.Buffer
	child := exec.Command(self)
	child.Env = append(os.Environ(), trialVariable+"="+string(request))
	child.Stderr = &complaint
	reply, err := child.Output()
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, bytes.TrimSpace(complaint.Bytes()))
	}
	var samples []sample
	err = json.Unmarshal(reply, &samples)
	return samples, err
}

// serveTrial is the child's side of spawn. It returns only in other processes.
func serveTrial() {
	request, isChild := os.LookupEnv(trialVariable)
	if !isChild {
		return
	}
	var t trial
	err := json.Unmarshal([]byte(request), &t)
	if err == nil {
		err = measures[slices.Index(measureNames(), t.Measure)].run(&t)
	}
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(t.samples)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func (t *trial) record(row string, value float64, unit string) {
	t.recordFor(t.Peer, row, value, unit)
}

func (t *trial) recordFor(peer, row string, value float64, unit string) {
	if t.Rows.MatchString(row) {
		t.samples = append(t.samples, sample{t.Workload.Name, row, unit, peer, value})
	}
}

func (t *trial) recordTime(row string, d time.Duration) { t.record(row, float64(d), nanoseconds) }

func (t *trial) recordPerEntry(row string, bytes float64) {
	t.record(row, bytes/float64(t.Workload.Entries), "B")
}

// open returns the trial's peer, empty.
func (t *trial) open(c peer.Config) (peer.Peer, error) {
	c.Flat = t.Workload.Flat()
	return peer.Openers[t.Peer](c)
}

// load returns the trial's peer, holding the workload.
func (t *trial) load(c peer.Config) (peer.Peer, error) {
	p, err := t.open(c)
	if err != nil {
		return nil, err
	}
	return p, t.fill(p, 0)
}

// loadWilt returns a store that holds the workload.
func (t *trial) loadWilt(opts store.Options) (*peer.Wilt, error) {
	w, err := peer.NewWilt(t.Workload.Flat(), opts)
	if err != nil {
		return nil, err
	}
	return w, t.fill(w, 0)
}

// fill writes every entry, with values that no other pass writes. A pass after the first
// reads each beforehand, or wilt would overwrite it in place and need no memory.
func (t *trial) fill(p peer.Peer, pass int) error {
	err := t.Workload.Load(pass, func(key, field, value string, ttl time.Duration) error {
		if pass > 0 {
			p.Get(key, field)
		}
		return p.Set(key, field, value, ttl)
	})
	if err != nil {
		return err
	}
	return holds(p, t.Workload.Entries)
}

func holds(p peer.Peer, want int) error {
	if got := p.Len(); got != want {
		return fmt.Errorf("holds %d entries, want %d", got, want)
	}
	return nil
}
