package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

const usage = `wilt is a key/hash store in which keys and single hash fields expire.

Usage:
  wilt [flags]          a prompt; HELP lists the commands
  wilt [flags] < FILE   run a script, and exit 1 if any command fails
  wilt demo             a short tour of key and field expiry
  wilt serve [flags]    serve the Redis protocol
  wilt export PATH      write a snapshot as commands for redis-cli --pipe

Flags:
  --file PATH           load this snapshot if it exists; save on SAVE and on exit
  --clock real|mock     a mock clock stands still until ADVANCE 90s moves it
  --no-sweep            lazy expiry only; no reply changes
  --help, --version

Further flags of serve:
  --addr HOST:PORT      where to listen (default 127.0.0.1:6379)
  --save-every DURATION how often to save --file (default 1m; 0 for never)
  --password-file PATH  the password for AUTH, in place of $WILT_PASSWORD;
                        without one, only a loopback address is served
`

// mode is a subcommand.
type mode string

const (
	modeShell  mode = ""
	modeDemo   mode = "demo"
	modeServe  mode = "serve"
	modeExport mode = "export"
)

var flagsOfMode = map[mode][]string{
	modeShell:  {"file", "clock", "no-sweep"},
	modeServe:  {"file", "clock", "no-sweep", "addr", "save-every", "password-file"},
	modeDemo:   nil,
	modeExport: nil,
}

type options struct {
	mode    mode
	version bool

	file      string
	mockClock bool
	noSweep   bool

	addr         string
	saveEvery    time.Duration
	passwordFile string

	snapshot string // export's operand
}

// parseOptions takes flags on either side of the subcommand. It returns
// flag.ErrHelp when help is asked for.
func parseOptions(args []string) (options, error) {
	var o options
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
		case f.Name != "clock" && f.Value.String() == "": // most often an unset shell variable
			err = fmt.Errorf("--%s is empty", f.Name)
		case f.Name == "save-every" && o.file == "":
			err = errors.New("--save-every needs --file")
		case f.Name == "save-every" && o.saveEvery < 0:
			err = errors.New("--save-every is negative")
		}
	})
	return o, err
}

func (o *options) flagSet() *flag.FlagSet {
	flags := flag.NewFlagSet("wilt", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.BoolVar(&o.version, "version", false, "")
	flags.StringVar(&o.file, "file", "", "")
	flags.BoolVar(&o.noSweep, "no-sweep", false, "")
	flags.StringVar(&o.addr, "addr", "127.0.0.1:6379", "")
	flags.DurationVar(&o.saveEvery, "save-every", time.Minute, "")
	flags.StringVar(&o.passwordFile, "password-file", "", "")
	flags.Func("clock", "", func(name string) error {
		if name != "real" && name != "mock" {
			return errors.New("want real or mock")
		}
		o.mockClock = name == "mock"
		return nil
	})
	return flags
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
	case o.mode == modeExport && len(words) == 0:
		return errors.New("export needs the path of a snapshot")
	case o.mode == modeExport:
		o.snapshot, words = words[0], words[1:]
	}
	if len(words) > 0 {
		return fmt.Errorf("unexpected argument %q", words[0])
	}
	return nil
}
