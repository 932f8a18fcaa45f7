package main

import (
	"bufio"
	"bytes"
	"flag"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const actAsWilt = "WILT_TEST_MAIN"

// TestMain lets the test binary stand in for wilt, for tests that need a process.
func TestMain(m *testing.M) {
	if os.Getenv(actAsWilt) != "" {
		main()
	}
	os.Unsetenv(passwordVariable)
	os.Exit(m.Run())
}

type outcome struct {
	out, err string
	status   int
}

// wilt runs the program inside the test.
func wilt(t *testing.T, input string, args ...string) outcome {
	var out, err bytes.Buffer
	status := run(t.Context(), args, console{strings.NewReader(input), &out, &err})
	return outcome{out.String(), err.String(), status}
}

// process is the program running on its own.
type process struct {
	*exec.Cmd
	in       io.WriteCloser
	outPipe  io.Closer
	out, err *bufio.Reader
}

func start(t *testing.T, args ...string) *process {
	self, err := os.Executable()
	require.NoError(t, err)
	return startCommand(t, exec.CommandContext(t.Context(), self, args...))
}

func startCommand(t *testing.T, cmd *exec.Cmd) *process {
	cmd.Env = append(os.Environ(), actAsWilt+"=1")
	in, err := cmd.StdinPipe()
	require.NoError(t, err)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	stderr, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return &process{cmd, in, out, bufio.NewReader(out), bufio.NewReader(stderr)}
}

func (p *process) send(t *testing.T, text string) {
	_, err := io.WriteString(p.in, text)
	require.NoError(t, err)
}

// ask sends a command and returns the first line of its reply.
func (p *process) ask(t *testing.T, line string) string {
	p.send(t, line+"\n")
	return readLine(t, p.out)
}

// end waits for the process, and returns its status and its standard error.
func (p *process) end(t *testing.T) (int, string) {
	stderr, err := io.ReadAll(p.err)
	require.NoError(t, err)
	_ = p.Wait() // The status says the same.
	return p.ProcessState.ExitCode(), string(stderr)
}

func readLine(t *testing.T, r *bufio.Reader) string {
	line, err := r.ReadString('\n')
	require.NoError(t, err)
	return strings.TrimSuffix(line, "\n")
}

func TestHelpAndVersion(t *testing.T) {
	for _, args := range []string{"--help", "-h", "help", "serve --help", "export --help"} {
		assert.Equal(t, outcome{out: usage}, wilt(t, "", strings.Fields(args)...))
	}
	assert.Regexp(t, `^wilt \S+\n$`, wilt(t, "", "--version").out)
}

func TestUsageNamesEveryFlag(t *testing.T) {
	new(options).flagSet().VisitAll(func(f *flag.Flag) { assert.Contains(t, usage, "--"+f.Name) })
}

func TestWrongArgumentsAreExplained(t *testing.T) {
	for args, want := range map[string]string{
		"--nope":                            "not defined: -nope",
		"--clock fast":                      "want real or mock",
		"--file":                            "needs an argument",
		"--file=":                           "--file is empty",
		"script.txt":                        "go on standard input",
		"--addr 127.0.0.1:0":                "--addr does not apply to 'wilt'",
		"demo --file db":                    "--file does not apply to 'wilt demo'",
		"export":                            "needs the path",
		"--dir=":                            "--dir is empty",
		"--dir d --file f":                  "wilt import",
		"--eviction cold":                   "--eviction needs --max-bytes",
		"--max-bytes 1.5GiB":                "positive whole number",
		"--max-bytes 256":                   "needs a unit",
		"--max-bytes 0":                     "positive whole number",
		"--max-bytes 9999999999999GiB":      "positive whole number",
		"--max-bytes 1MiB --eviction fifo":  "want none, cold, lru or soonest",
		"--sync always":                     "--sync needs --dir",
		"--dir d --sync never":              "want everysec or always",
		"import f":                          "needs the path of a directory",
		"export a b":                        `unexpected argument "b"`,
		"serve --tls-cert c":                "need each other",
		"serve --tls-key k":                 "need each other",
		"--read-only":                       "needs --dir or --file",
		"--dir d --read-only --no-listener": "exclude each other",
		"--file f --lock-wait 1s":           "--lock-wait needs --dir",
		"--dir d --lock-wait -1s":           "negative",
		"backup d":                          "needs the path of the file to write",
		"serve --addr=":                     "--addr is empty",
		"serve --password-file=":            "--password-file is empty",
		"serve --save-every 1s":             "needs --file",
		"serve --file db --save-every -1s":  "negative",
	} {
		_, err := parseOptions(strings.Fields(args))
		assert.ErrorContains(t, err, want, args)
	}
	assert.Equal(t, outcome{
		err:    "wilt: flag provided but not defined: -\\x1bc\nTry 'wilt --help'.\n",
		status: exitUsage,
	}, wilt(t, "", "--\x1bc"))
}

func TestFlagsStandOnEitherSideOfTheSubcommand(t *testing.T) {
	opts, err := parseOptions([]string{"--clock", "mock", "serve", "--no-sweep"})
	require.NoError(t, err)
	assert.Equal(t, options{mode: modeServe, mockClock: true, noSweep: true, addr: "127.0.0.1:6379", saveEvery: time.Minute}, opts)
}

func TestDemoShowsKeysAndFieldsExpiring(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := wilt(t, "", "demo")
		assert.Zero(t, got.status)
		assert.NotContains(t, got.out, "(error)")
		for _, want := range []string{
			"GET code\n\"492817\"\n",
			"expired: key code, which held \"492817\"\n",
			"expired: field phone of logins:ada",
			"GET code\n(nil)\n",
			"HGETALL logins:ada\n1) \"laptop\"\n2) \"token-2\"\n\n",
			"expired: field laptop of logins:ada",
			"DBSIZE\n(integer) 0\n",
		} {
			assert.Contains(t, got.out, want)
		}
	})
}
