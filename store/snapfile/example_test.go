package snapfile_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/snapfile"
)

// countRun is a program that remembers for a day how often it has run.
func countRun(path string) error {
	s, err := store.New(store.Options{})
	if err != nil {
		return err
	}
	defer s.Close()

	f, err := snapfile.Open(path, s)
	if err != nil {
		return err
	}
	defer f.Close()

	runs, err := s.IncrBy("runs", 1, expiry.After(24*time.Hour))
	if err != nil {
		return err
	}
	fmt.Println("run", runs)
	return f.Save()
}

func Example() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	for range 2 {
		if err := countRun(filepath.Join(dir, "runs.wilt")); err != nil {
			fmt.Println(err)
		}
	}
	// Output:
	// run 1
	// run 2
}
