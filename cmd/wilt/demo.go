package main

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/wilt/wilt/store"
)

// tour is the demo: commands to run, then time to let pass.
var tour = []struct {
	story    string
	commands []string
	wait     time.Duration
}{
	{"A key can expire. This one has a second to live.", []string{
		"SET code 492817 EX 1",
		"GET code",
		"TTL code",
	}, 0},
	{"So can each field of a hash. Ada logs in on two devices.", []string{
		"HSET logins:ada phone token-1 laptop token-2",
		"HEXPIRE logins:ada 1 FIELDS 2 phone laptop",
	}, 0},
	{"She uses the laptop: one command reads its token and extends it.", []string{
		"HGETEX logins:ada EX 2 FIELDS 1 laptop",
		"HTTL logins:ada FIELDS 2 phone laptop",
	}, 1500 * time.Millisecond},
	{"The key and one field are gone. The other field lives on.", []string{
		"GET code",
		"HGETALL logins:ada",
	}, time.Second},
	{"A hash ends with its last field.", []string{
		"EXISTS logins:ada",
		"DBSIZE",
	}, 0},
}

// demo runs the tour on the real clock, and shows the expiries that the sweeper
// reports meanwhile.
func demo(out io.Writer) error {
	s, err := store.New(store.Options{})
	if err != nil {
		return err
	}
	defer s.Close()
	expired := make(chan store.Event, 16) // more than the tour causes
	defer s.Subscribe(store.Expired, func(e store.Event) { expired <- e })()

	sh := newShell(&instance{store: s}, out)
	for _, step := range tour {
		fmt.Fprintf(sh.out, "# %s\n", step.story)
		for _, line := range step.commands {
			fmt.Fprintln(sh.out, "wilt>", line)
			sh.execute(strings.Fields(line))
		}
		if step.wait > 0 {
			fmt.Fprintf(sh.out, "\n# Waiting %v, touching nothing.\n", step.wait)
			showExpiries(sh.out, expired, time.After(step.wait))
		}
		fmt.Fprintln(sh.out)
	}
	fmt.Fprintln(sh.out, "# Your turn: 'wilt --clock mock' is a prompt where ADVANCE 90s saves the waiting.")
	return sh.out.Flush()
}

func showExpiries(out *bufio.Writer, expired <-chan store.Event, until <-chan time.Time) {
	for {
		out.Flush()
		select {
		case <-until:
			return
		case e := <-expired:
			if e.IsField {
				fmt.Fprintf(out, "expired: field %s of %s, which held %q\n", e.Field, e.Key, e.Value)
			} else {
				fmt.Fprintf(out, "expired: key %s, which held %q\n", e.Key, e.Value)
			}
		}
	}
}
