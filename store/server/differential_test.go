package server_test

import (
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/command"
	"github.com/wilt/wilt/store/internal/test/redistest"
	"github.com/wilt/wilt/store/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	differentialSeed  = flag.Uint64("differential.seed", 1, "seed of the commands sent to wilt and Redis")
	differentialSteps = flag.Int("differential.steps", 8000, "commands in each protocol")
)

// node is a reply as it was on the wire.
type node struct {
	kind  byte
	text  string
	items []node
}

func (n node) String() string { return fmt.Sprintf("%c%q%v", n.kind, n.text, n.items) }

func (w *wire) ask(args ...string) node {
	request := fmt.Sprintf("*%d\r\n", len(args))
	for _, arg := range args {
		request += fmt.Sprintf("$%d\r\n%s\r\n", len(arg), arg)
	}
	require.NoError(w.t, w.SetDeadline(time.Now().Add(patience)))
	w.send(request)
	return w.node()
}

func (w *wire) node() node {
	line, err := w.in.ReadString('\n')
	require.NoError(w.t, err)
	n := node{kind: line[0], text: strings.TrimSuffix(line[1:], "\r\n")}
	size, _ := strconv.Atoi(n.text)
	switch {
	case size < 0:
	case n.kind == '$' || n.kind == '=':
		text := make([]byte, size+2)
		_, err := io.ReadFull(w.in, text)
		require.NoError(w.t, err)
		n.text = string(text[:size])
	case strings.IndexByte("*%~>", n.kind) >= 0:
		if n.text = ""; n.kind == '%' {
			size *= 2
		}
		for range size {
			n.items = append(n.items, w.node())
		}
	}
	return n
}

// run is ask, but follows a scan to its end.
func (w *wire) run(args []string) node {
	reply := w.ask(args...)
	if at := slices.Index([]string{"SCAN", "HSCAN"}, args[0]) + 1; at > 0 && reply.kind == '*' && reply.items[0].text != "0" {
		rest := w.run(slices.Replace(slices.Clone(args), at, at+1, reply.items[0].text))
		rest.items[1].items = append(rest.items[1].items, reply.items[1].items...)
		return rest
	}
	return reply
}

// settle takes out of a reply what Redis itself does not promise.
func settle(name string, n node) node {
	n.items = slices.Clone(n.items)
	switch {
	case n.kind == '-':
		n.text = identity.ReplaceAllString(n.text, "")
	case name == "HGETALL":
		pairs := slices.Collect(slices.Chunk(n.items, 2))
		slices.SortFunc(pairs, func(a, b []node) int { return strings.Compare(a[0].text, b[0].text) })
		n.items = slices.Concat(pairs...)
	case name == "KEYS", name == "HKEYS", name == "HVALS":
		slices.SortFunc(n.items, func(a, b node) int { return strings.Compare(a.text, b.text) })
	case (name == "SCAN" || name == "HSCAN") && n.kind == '*':
		n.items[1] = settle("KEYS", n.items[1])
	case name == "RANDOMKEY", name == "HRANDFIELD", name == "TIME", name == "MEMORY":
		n.text = ""
		for i, item := range n.items {
			n.items[i] = settle(name, item)
		}
	}
	return n
}

var reportsTime = regexp.MustCompile(`^H?(P?)(TTL|EXPIRETIME)$`)

// agree allows for the time between the two servers' calls, in the replies that
// depend on it: all but the absolute deadlines, which are from 2100 on.
func agree(name string, ours, theirs node) bool {
	if family := reportsTime.FindStringSubmatch(name); family != nil && ours.kind == ':' && theirs.kind == ':' {
		a, _ := strconv.ParseInt(ours.text, 10, 64)
		b, _ := strconv.ParseInt(theirs.text, 10, 64)
		second := map[string]int64{"": 1, "P": 1000}[family[1]]
		if min(a, b) > 0 && (family[2] == "TTL" || b < 4102444800*second) {
			return max(a-b, b-a) <= 30*second
		}
	}
	return ours.kind == theirs.kind && ours.text == theirs.text &&
		slices.EqualFunc(ours.items, theirs.items, func(a, b node) bool { return agree(name, a, b) })
}

// twins is wilt and Redis, which get the same commands.
type twins struct {
	*generator
	t            *testing.T
	ours, theirs *wire
	history      []string
	succeeded    map[string]bool
	// listeners hear every event and invalidation of ours and of theirs, or are nil.
	listeners []*wire
	unlike    bool // a command since the last hearing has events that differ
}

func (p *twins) both(args ...string) (ours, theirs node) {
	p.history = append(p.history[max(len(p.history)-40, 0):], fmt.Sprintf("%q", args))
	p.unlike = p.unlike || hasOtherEvents(args)
	return p.ours.run(args), p.theirs.run(args)
}

func (p *twins) compare(name string, ours, theirs node) {
	if !agree(name, settle(name, ours), settle(name, theirs)) {
		p.t.Fatalf("after\n%s\n%s gave\n wilt: %v\nRedis: %v", strings.Join(p.history, "\n"), name, ours, theirs)
	}
	p.succeeded[name] = p.succeeded[name] || ours.kind != '-'
}

func (p *twins) do(args ...string) node {
	ours, theirs := p.both(args...)
	p.compare(args[0], ours, theirs)
	return theirs
}

// inspect compares all that a key holds.
func (p *twins) inspect(key string) {
	p.do("PEXPIRETIME", key)
	if p.do("GET", key).kind == '-' {
		p.do("HGETALL", key)
		p.do(append([]string{"HPEXPIRETIME", key, "FIELDS", strconv.Itoa(len(someFields))}, someFields...)...)
	}
}

func (p *twins) transaction(next func() []string) {
	if p.IntN(2) == 0 {
		p.do("WATCH", p.pick(someKeys))
		p.do([][]string{{"SET", p.pick(someKeys), "v"}, {"DEL", p.pick(someKeys)}, {"UNWATCH"}, {"PING"}}[p.IntN(4)]...)
	}
	p.do("MULTI")
	var names []string
	for range p.IntN(5) {
		if args := next(); !strings.HasSuffix(args[0], "SCAN") && p.do(args...).text == "QUEUED" {
			names = append(names, args[0])
		}
	}
	if p.IntN(8) == 0 {
		p.do("DISCARD")
		return
	}
	ours, theirs := p.both("EXEC")
	require.Len(p.t, ours.items, len(theirs.items), strings.Join(p.history, "\n"))
	for i := range theirs.items {
		p.compare(names[i], ours.items[i], theirs.items[i])
	}
	ours.items, theirs.items = nil, nil
	p.compare("EXEC", ours, theirs)
}

func (p *twins) listen() {
	p.do("CONFIG", "SET", "notify-keyspace-events", "KEAnocSTIV")
	for _, w := range []*wire{p.ours, p.theirs} {
		listener := dial(p.t, w.RemoteAddr().String()).track("BCAST")
		listener.do("PSUBSCRIBE *")
		p.listeners = append(p.listeners, listener)
	}
}

// hear compares the events since it was last called, and which keys were invalidated.
func (p *twins) hear() {
	var events, keys [2][]string
	for i, w := range p.listeners {
		for range 1 + i { // Redis may broadcast only after the first
			for n := w.ask("PING"); n.kind == '>'; n = w.node() {
				if n.items[0].text == "invalidate" {
					keys[i] = append(keys[i], n.invalidates()...)
				} else {
					events[i] = append(events[i], fmt.Sprintf("%q %q", n.items[2].text, n.items[3].text))
				}
			}
		}
		slices.Sort(keys[i])
	}
	if !p.unlike && (!slices.Equal(events[0], events[1]) || !slices.Equal(slices.Compact(keys[0]), slices.Compact(keys[1]))) {
		p.t.Fatalf("after\n%s\n wilt: %q %s\nRedis: %q %s", strings.Join(p.history, "\n"), keys[0], events[0], keys[1], events[1])
	}
	p.unlike = false
}

// hasOtherEvents reports whether Redis may tell of a step that changes nothing: it
// stores a field that is due and then deletes it, or a read gives an entry the
// deadline that it has.
func hasOtherEvents(args []string) bool {
	switch args[0] {
	case "HSETEX":
		return hasPastDeadline(args)
	case "GETEX", "HGETEX":
		repeats := len(slices.Compact(slices.Sorted(slices.Values(args)))) < len(args)
		return repeats || slices.Contains(args, "EXAT") || slices.Contains(args, "PXAT")
	default:
		return false
	}
}

var expiredCounts = regexp.MustCompile(`expired_(sub)?keys:\d+`)

// expire lets a key or a field run out, and waits until Redis has swept it.
// wilt, which has no sweeper here, got the deadline first.
func (p *twins) expire() {
	swept := func() string { return fmt.Sprint(expiredCounts.FindAllString(p.theirs.ask("INFO", "stats").text, -1)) }
	before := swept()
	args := []string{"PEXPIRE", p.pick(someKeys), "2"}
	if p.IntN(4) > 0 {
		args = []string{"HPEXPIRE", args[1], "2", "FIELDS", "1", p.pick(someFields)}
	}
	if strings.Contains(p.do(args...).String(), `:"1"`) {
		require.Eventually(p.t, func() bool { return swept() != before }, patience, time.Millisecond)
	}
}

func TestGeneratedCommandsGetTheRepliesOfRedis(t *testing.T) {
	for _, protocol := range []uint64{2, 3} {
		t.Run(fmt.Sprint("RESP", protocol), func(t *testing.T) {
			redis := redistest.Start(t, redistest.Redis, "--databases", "1", "--hz", "500")
			f := newFixture(t, store.Options{ManualSweep: true}, server.Options{})
			p := &twins{
				generator: &generator{Rand: rand.New(rand.NewPCG(*differentialSeed, protocol))},
				t:         t, ours: dial(t, f.onTCP()), theirs: dial(t, redis.Addr), succeeded: map[string]bool{},
			}
			p.both("HELLO", fmt.Sprint(protocol))
			if protocol == 3 {
				p.listen()
			}

			all := slices.DeleteFunc(command.NewTable(f.store, command.Host[struct{}]{}).Specs(),
				func(s command.Spec) bool { return s.Name == "INFO" })
			data := slices.DeleteFunc(slices.Clone(all), func(s command.Spec) bool { return s.Group == "transactions" })
			next := func() []string {
				for {
					if spec := data[p.IntN(len(data))]; !strings.HasPrefix(spec.Name, "FLUSH") || p.IntN(4) == 0 {
						return p.command(spec)
					}
				}
			}
			for range *differentialSteps {
				p.hear()
				switch roll := p.IntN(100); {
				case roll < 3:
					p.transaction(next)
				case roll < 5:
					p.expire()
					if p.listeners != nil {
						f.store.Sweep()
					}
				case roll < 12: // or strings would soon replace every hash
					key := p.pick(someKeys)
					p.do("DEL", key)
					p.do("HSET", key, "f", p.pick(someValues), p.pick(someFields), p.pick(someValues))
				default:
					args := next()
					p.do(args...)
					for _, key := range args[1:min(len(args), 3)] {
						if slices.Contains(someKeys, key) {
							p.inspect(key)
						}
					}
				}
			}
			for _, spec := range all {
				assert.True(t, p.succeeded[spec.Name], "%s never succeeded", spec.Name)
			}
		})
	}
}
