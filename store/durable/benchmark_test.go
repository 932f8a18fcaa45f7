package durable

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

var fields = flag.Int("fields", 2_000_000, "the size of the benchmarks' store")

// A benchmark runs this binary again, in a directory that has "snapshot" and "data".
const benchmarkRole = "WILT_TEST_BENCHMARK_ROLE"

func setField(s store.Commands, i int) {
	must(s.HSet(numbered("user:", i/100), numbered("device:", i%100), fmt.Sprintf("%032d", i), expiry.After(time.Hour)))
}

func runBenchmarkRole() {
	switch role := os.Getenv(benchmarkRole); role {
	case "":
		return
	case "owner": // It writes until its input ends.
		s := must(Open("data", Options{}))
		fmt.Println("open")
		go func() {
			for i := 0; s.Set("busy", numbered("", i), never) == nil; i++ {
				time.Sleep(100 * time.Microsecond)
			}
		}()
		_, _ = io.Copy(io.Discard, os.Stdin)
		must(0, s.Close())
	case "plain":
		must(0, must(store.New(store.Options{})).Restore(must(os.Open("snapshot"))))
	case "Restore":
		must(0, must(Open("restored", Options{})).Restore(must(os.Open("snapshot"))))
	case "Open":
		must(Open("data", Options{}))
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	fmt.Println(memory.HeapSys) // the most that the heap has ever taken
	os.Exit(0)
}

func inRole(b *testing.B, dir, role string) *exec.Cmd {
	cmd := exec.CommandContext(b.Context(), must(os.Executable()))
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), benchmarkRole+"="+role), os.Stderr
	return cmd
}

// prepare returns a directory for the roles. Its store has three quarters of the fields in a
// snapshot, and the rest in its log.
func prepare(b *testing.B) (dir string) {
	dir = b.TempDir()
	data, path := filepath.Join(dir, "data"), filepath.Join(dir, "snapshot")
	plain, file := must(store.New(store.Options{})), must(os.Create(path))
	defer file.Close()
	for i := range *fields * 3 / 4 {
		setField(plain, i)
	}
	require.NoError(b, plain.Save(file))
	require.NoError(b, plain.Close())
	s := mustOpenPath(b, data, Options{})
	require.NoError(b, s.Restore(io.NewSectionReader(file, 0, 1<<62)))
	for i := *fields * 3 / 4; i < *fields; i++ {
		setField(s, i)
	}
	must(file.Seek(0, io.SeekStart))
	require.NoError(b, s.Save(file))
	require.NoError(b, s.Close())
	return dir
}

// BenchmarkHandover times the way from the old owner's Close, or the signal that kills it,
// to the end of the new one's first write, against that from the start of a cold Open.
func BenchmarkHandover(b *testing.B) {
	dir := prepare(b)
	firstWrite := func(options Options) time.Time {
		s := must(Open(filepath.Join(dir, "data"), options))
		defer s.Close()
		must(0, s.Set("first", "", never))
		return time.Now()
	}
	for _, ending := range []string{"Close", "kill"} {
		b.Run(ending, func(b *testing.B) {
			var cold, handover time.Duration
			for b.Loop() {
				runtime.GC()
				start := time.Now()
				load := firstWrite(Options{}).Sub(start)
				cold += load

				owner := inRole(b, dir, "owner")
				input, output := must(owner.StdinPipe()), must(owner.StdoutPipe())
				require.NoError(b, owner.Start())
				require.True(b, bufio.NewScanner(output).Scan())
				written := make(chan time.Time)
				go func() { written <- firstWrite(Options{LockWait: time.Hour}) }()
				time.Sleep(2*load + time.Second/2)
				if start = time.Now(); ending == "kill" {
					require.NoError(b, owner.Process.Kill())
				}
				_ = input.Close()
				handover += (<-written).Sub(start)
				_ = owner.Wait()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(cold.Seconds()*1000/float64(b.N), "cold-ms")
			b.ReportMetric(handover.Seconds()*1000/float64(b.N), "handover-ms")
			b.ReportMetric(float64(handover)/float64(cold), "of-cold")
		})
	}
}

// BenchmarkPeakMemory compares a durable store's Restore and Open with a plain store's Restore.
func BenchmarkPeakMemory(b *testing.B) {
	dir := prepare(b)
	peak := func(role string) float64 {
		output := must(inRole(b, dir, role).Output())
		require.NoError(b, os.RemoveAll(filepath.Join(dir, "restored")))
		return must(strconv.ParseFloat(strings.TrimSpace(string(output)), 64)) / (1 << 20)
	}
	for b.Loop() {
		plain := peak("plain")
		b.ReportMetric(plain, "plain-MiB")
		b.ReportMetric(peak("Restore")/plain, "Restore/plain")
		b.ReportMetric(peak("Open")/plain, "Open/plain")
	}
	b.ReportMetric(0, "ns/op")
}
