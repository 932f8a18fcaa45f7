package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/durable"
)

const usage = `wilt is a key/hash store in which keys and single hash fields expire.

Usage:
  wilt [flags]          a prompt; HELP lists the commands
  wilt [flags] < FILE   run a script, and exit 1 if any command fails
  wilt demo             a short tour of key and field expiry
  wilt serve [flags]    serve the Redis protocol
  wilt backup DIR FILE  copy a directory, in use or not, to a snapshot
  wilt import FILE DIR  fill an empty directory from a snapshot
  wilt export PATH      write a directory or snapshot for redis-cli --pipe
  wilt salvage DIR      keep what precedes the damage in a directory

Flags:
  --dir PATH            keep the data here, so that it survives kill -9
  --sync everysec|always
                        with --dir: a power cut loses a second (default), or nothing
  --lock-wait DURATION  with --dir: load it while its owner runs, and take over when
                        that ends; give up after this long
  --no-listener         with --dir: drop the expiries kept for OnExpired, and keep no more
  --file PATH           load this snapshot if it exists; save on SAVE and on exit
  --read-only           look at --dir or --file, in use or not, and change nothing
  --max-bytes SIZE      cap the data's memory, as in 256MiB
  --eviction none|cold|lru|soonest
                        at the cap: refuse writes (default), or evict what is seldom
                        used, least recently used, or next to expire
  --clock real|mock     a mock clock stands still until ADVANCE 90s moves it
  --no-sweep            lazy expiry only; no reply changes
  --help, --version

Further flags of serve:
  --addr HOST:PORT      where to listen (default 127.0.0.1:6379)
  --save-every DURATION how often to save --file (default 1m; 0 for never)
  --password-file PATH  the password for AUTH, in place of $WILT_PASSWORD;
                        without one, only a loopback address is served
  --user NAME           the user name that goes with the password (default "default")
  --tls-cert PATH, --tls-key PATH
                        serve TLS with this certificate and key, in PEM form
  --cluster             answer as a Redis Cluster of one node
`

// mode is a subcommand.
type mode string

const (
	modeShell   mode = ""
	modeDemo    mode = "demo"
	modeServe   mode = "serve"
	modeExport  mode = "export"
	modeBackup  mode = "backup"
	modeImport  mode = "import"
	modeSalvage mode = "salvage"
)

var (
	storeFlags = []string{"dir", "sync", "lock-wait", "no-listener", "file", "read-only", "max-bytes", "eviction", "clock", "no-sweep"}
	serveFlags = []string{"addr", "save-every", "password-file", "user", "tls-cert", "tls-key", "cluster"}
	// writerFlags mean nothing with --read-only.
	writerFlags = []string{"sync", "lock-wait", "no-listener", "max-bytes", "eviction", "save-every"}
	dirFlags    = []string{"sync", "lock-wait", "no-listener"}
)

var flagsOfMode = map[mode][]string{
	modeShell:   storeFlags,
	modeServe:   slices.Concat(storeFlags, serveFlags),
	modeDemo:    nil,
	modeExport:  nil,
	modeBackup:  nil,
	modeImport:  nil,
	modeSalvage: nil,
}

var operandsOfMode = map[mode][]string{
	modeExport:  {"a snapshot or a directory"},
	modeBackup:  {"a directory", "the file to write"},
	modeImport:  {"a snapshot", "a directory"},
	modeSalvage: {"a directory"},
}

type options struct {
	mode    mode
	version bool

	dir        string
	sync       durable.Sync
	lockWait   time.Duration
	noListener bool
	file       string
	readOnly   bool
	mockClock  bool
	noSweep    bool
	maxBytes   int64
	eviction   store.Eviction

	addr         string
	saveEvery    time.Duration
	passwordFile string
	user         string
	tlsCert      string
	tlsKey       string
	cluster      bool

	operands []string
}

// parseOptions takes flags on either side of the subcommand. It returns
// flag.ErrHelp when help is asked for.
func parseOptions(args []string) (options, error) {
	o := options{saveEvery: time.Minute}
	flags := o.flagSet()
	var words []string
	for {
		if err := flags.Parse(args); err != nil {
			return o, err
		}
		if flags.NArg() == 0 {
			break
		}
		words, args = append(words, flags.Arg(0)), flags.Args()[1:]
	}
	if o.version {
		return o, nil
	}
	if err := o.takeWords(words); err != nil {
		return o, err
	}

	var err error
	flags.Visit(func(f *flag.Flag) {
		switch {
		case !slices.Contains(flagsOfMode[o.mode], f.Name):
			err = fmt.Errorf("--%s does not apply to '%s'", f.Name, strings.TrimSpace("wilt "+string(o.mode)))
		case isText(f) && f.Value.String() == "": // most often an unset shell variable
			err = fmt.Errorf("--%s is empty", f.Name)
		case f.Name == "dir" && o.file != "":
			err = errors.New("--dir and --file exclude each other; 'wilt import FILE DIR' moves the data over")
		case o.readOnly && o.dir == "" && o.file == "":
			err = errors.New("--read-only needs --dir or --file")
		case o.readOnly && slices.Contains(writerFlags, f.Name):
			err = fmt.Errorf("--%s and --read-only exclude each other", f.Name)
		case slices.Contains(dirFlags, f.Name) && o.dir == "":
			err = fmt.Errorf("--%s needs --dir", f.Name)
		case f.Name == "eviction" && o.maxBytes == 0:
			err = errors.New("--eviction needs --max-bytes")
		case f.Name == "save-every" && o.file == "":
			err = errors.New("--save-every needs --file")
		case f.Name == "tls-cert" && o.tlsKey == "", f.Name == "tls-key" && o.tlsCert == "":
			err = errors.New("--tls-cert and --tls-key need each other")
		}
	})
	return o, err
}

// isText tells a flag that keeps its text from one that a function checks.
func isText(f *flag.Flag) bool {
	_, keeps := f.Value.(flag.Getter)
	return keeps
}

func (o *options) flagSet() *flag.FlagSet {
	flags := flag.NewFlagSet("wilt", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.BoolVar(&o.version, "version", false, "")
	flags.StringVar(&o.dir, "dir", "", "")
	flags.Func("sync", "", func(name string) error {
		switch strings.ToLower(name) {
		case "everysec":
			o.sync = durable.SyncEverySecond
		case "always":
			o.sync = durable.SyncAlways
		default:
			return errors.New("want everysec or always")
		}
		return nil
	})
	flags.Func("lock-wait", "", setSpan(&o.lockWait))
	flags.BoolVar(&o.noListener, "no-listener", false, "")
	flags.BoolVar(&o.readOnly, "read-only", false, "")
	flags.StringVar(&o.file, "file", "", "")
	flags.Func("max-bytes", "", func(size string) (err error) {
		o.maxBytes, err = parseSize(size)
		return err
	})
	flags.Func("eviction", "", func(name string) (err error) {
		o.eviction, err = parseEviction(name)
		return err
	})
	flags.BoolVar(&o.noSweep, "no-sweep", false, "")
	flags.StringVar(&o.addr, "addr", "127.0.0.1:6379", "")
	flags.Func("save-every", "", setSpan(&o.saveEvery))
	flags.StringVar(&o.passwordFile, "password-file", "", "")
	flags.StringVar(&o.user, "user", "", "")
	flags.StringVar(&o.tlsCert, "tls-cert", "", "")
	flags.StringVar(&o.tlsKey, "tls-key", "", "")
	flags.BoolVar(&o.cluster, "cluster", false, "")
	flags.Func("clock", "", func(name string) error {
		if name = strings.ToLower(name); name != "real" && name != "mock" {
			return errors.New("want real or mock")
		}
		o.mockClock = name == "mock"
		return nil
	})
	return flags
}

func setSpan(d *time.Duration) func(string) error {
	return func(text string) error {
		var ok bool
		if *d, ok = parseSpan(text); !ok {
			return errors.New("want a duration that has a unit and is not negative, such as 30s or 2m")
		}
		return nil
	}
}

// takeWords reads the subcommand and its operands.
func (o *options) takeWords(words []string) error {
	if len(words) == 0 {
		return nil
	}
	o.mode, words = mode(words[0]), words[1:]
	switch _, known := flagsOfMode[o.mode]; {
	case o.mode == "help":
		return flag.ErrHelp
	case !known || o.mode == modeShell:
		return fmt.Errorf("unknown subcommand %q; commands and scripts go on standard input", o.mode)
	}
	switch want := operandsOfMode[o.mode]; {
	case len(words) < len(want):
		return fmt.Errorf("%s needs the path of %s", o.mode, want[len(words)])
	case len(words) > len(want):
		return fmt.Errorf("unexpected argument %q", words[len(want)])
	case slices.Contains(words, ""): // most often an unset shell variable
		return fmt.Errorf("%s was given an empty path", o.mode)
	}
	o.operands = append(o.operands, words...)
	return nil
}
