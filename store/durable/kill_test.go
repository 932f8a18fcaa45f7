package durable

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

const (
	victimDir     = "WILT_TEST_VICTIM_DIR"
	victimSync    = "WILT_TEST_VICTIM_SYNC"
	victimWorkers = 16
)

// A victim compacts every few hundred writes, so that kills land in compactions.
var victimSizes = sizes{segment: 16 << 10, reserve: 16 << 10, slack: 32 << 10, stalled: 1 << 30}

// runVictim is the process that gets killed, if this is it. Each worker issues
// tokens and prints those that it was given. A token's transaction also revokes
// the one before, and sets a timer that OnExpired counts.
func runVictim() {
	dir := os.Getenv(victimDir)
	if dir == "" {
		return
	}
	s := must(openPath(dir, Options{LockWait: time.Minute, Sync: modes[os.Getenv(victimSync)], OnExpired: countTimer}, victimSizes))
	for w := range victimWorkers {
		go func() {
			key := numbered("worker", w)
			for {
				var token int64
				must(0, s.Update([]string{key, key + ":live", "timers"}, func(tx *store.Tx) error {
					token = must(tx.IncrBy(key, 1, never))
					must(tx.HDel(key+":live", fmt.Sprint(token-1)))
					must(tx.HSet(key+":live", fmt.Sprint(token), strings.Repeat("x", int(token%200)), never))
					if token%timerEvery == 0 {
						must(tx.HSet("timers", fmt.Sprint(key, "/", token), "", expiry.After(5*time.Millisecond)))
					}
					return nil
				}))
				fmt.Println(w, token)
			}
		}()
	}
	_, _ = io.Copy(io.Discard, os.Stdin) // so that it cannot outlive the test
	os.Exit(1)
}

const timerEvery = 16

func countTimer(s *store.Store, e store.Event) { must(s.HSet("fired", e.Field, "", never)) }

func TestKillingAProcessLosesNothing(t *testing.T) {
	forModes(t, func(t *testing.T, mode Sync) {
		dir := t.TempDir()
		random := rand.New(rand.NewPCG(1, uint64(mode)))
		issued := map[int]int64{}
		for round := range 6 * *soak {
			tokens := 1 + random.IntN(2000)
			// It is the next victim that recovers, a successor that has been following, or a cold Open.
			switch round % 3 {
			case 0:
				killVictim(t, dir, mode, tokens, issued, func() {})
			case 1:
				opened := make(chan *Store)
				killVictim(t, dir, mode, tokens, issued, func() { go func() { opened <- must(Open(dir, checking())) }() })
				checkVictim(t, <-opened, issued)
			case 2:
				killVictim(t, dir, mode, tokens, issued, func() {})
				checkVictim(t, mustOpenPath(t, dir, checking()), issued)
			}
		}
	})
}

// killVictim kills a process once it has issued that many tokens. It calls running after the first.
func killVictim(t *testing.T, dir string, mode Sync, tokens int, issued map[int]int64, running func()) {
	victim := exec.CommandContext(t.Context(), os.Args[0])
	victim.Env = append(os.Environ(), victimDir+"="+dir)
	for name := range modes {
		if modes[name] == mode {
			victim.Env = append(victim.Env, victimSync+"="+name)
		}
	}
	var complaints strings.Builder
	victim.Stderr = &complaints
	must(victim.StdinPipe())
	lines := bufio.NewScanner(must(victim.StdoutPipe()))
	require.NoError(t, victim.Start())
	for running = sync.OnceFunc(running); lines.Scan(); {
		running()
		var worker int
		var token int64
		must(fmt.Sscan(lines.Text(), &worker, &token))
		require.Greater(t, token, issued[worker], "a token was issued twice")
		issued[worker] = token
		if tokens--; tokens == 0 {
			require.NoError(t, victim.Process.Kill())
		}
	}
	_ = victim.Wait()
	require.Empty(t, complaints.String())
	require.LessOrEqual(t, tokens, 0, "it ended by itself")
}

// checking is the options under which every timer is due.
func checking() Options {
	options := manual(at(time.Now().Add(time.Hour).UnixMilli()))
	options.OnExpired, options.LockWait = countTimer, time.Minute
	return options
}

func checkVictim(t *testing.T, s *Store, issued map[int]int64) {
	defer s.Close()
	s.Sweep()
	timers := 0
	for w := range victimWorkers {
		key := numbered("worker", w)
		if must(s.Exists(key, key+":live")) == 0 && issued[w] == 0 {
			continue
		}
		token := must(s.Get(key))
		count := must(strconv.Atoi(token))
		require.GreaterOrEqual(t, int64(count), issued[w], "a call that returned was lost")
		require.Equal(t, []string{token}, must(s.HKeys(key+":live")), "a transaction is not whole")
		timers += count / timerEvery
	}
	require.Equal(t, timers, must(s.HLen("fired")), "an expiry was not told")
	require.NoError(t, s.Close())
}
