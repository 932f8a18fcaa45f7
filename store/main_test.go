package store_test

import (
	"flag"
	"log"
	"os"
	"testing"

	"go.uber.org/goleak"
)

// TestMain fails the run if a goroutine outlives its store. It also gives rapid
// a fixed seed, which -rapid.seed or RAPID_SEED overrides; 0 is a random one.
func TestMain(m *testing.M) {
	for _, d := range []struct{ flag, variable, value string }{
		{"rapid.seed", "RAPID_SEED", "1"},
		{"rapid.steps", "RAPID_STEPS", "200"},
		{"rapid.checks", "RAPID_CHECKS", scaled("150", "25")},
		{"rapid.nofailfile", "RAPID_NOFAILFILE", "true"},
	} {
		if os.Getenv(d.variable) != "" {
			continue
		}
		if err := flag.Set(d.flag, d.value); err != nil {
			log.Fatal(err)
		}
	}
	goleak.VerifyTestMain(m)
}
