package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFileKeepsValuesAndDeadlines(t *testing.T) {
	t.Chdir(t.TempDir())
	first := wilt(t, "SET k v PXAT 4102444800001\nNOSUCH\nHSETEX h PXAT 4102444800002 FIELDS 1 f v", "--file", "db")
	assert.Equal(t, exitFailure, first.status)
	assert.Equal(t, "wilt: line 2: ERR unknown command 'NOSUCH'\n", first.err)
	assert.Equal(t,
		outcome{out: "\"v\"\n(integer) 4102444800001\n1) (integer) 4102444800002\n"},
		wilt(t, "GET k\nPEXPIRETIME k\nHPEXPIRETIME h FIELDS 1 f", "--file", "db"))
}

func TestSaveNeedsAFile(t *testing.T) {
	assert.Equal(t, "(error) ERR SAVE needs a file: start wilt with --file PATH\n", wilt(t, "SAVE").out)
}

func TestUnreadableFileStopsEverything(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("notes", []byte("precious"), 0o600))
	assert.Equal(t,
		outcome{err: "wilt: load notes: bad snapshot: not a wilt snapshot\n", status: exitFailure},
		wilt(t, "SET k v", "--file", "notes"))
	data, err := os.ReadFile("notes")
	require.NoError(t, err)
	assert.Equal(t, "precious", string(data))
}

func TestFileBelongsToOneProcessUntilItDies(t *testing.T) {
	t.Chdir(t.TempDir())
	p := start(t, "--file", "db")
	assert.Equal(t, "OK", p.ask(t, "SET k saved"))
	assert.Equal(t, "OK", p.ask(t, "SAVE"))
	assert.Equal(t, "OK", p.ask(t, "SET k unsaved"))
	assert.Equal(t, outcome{err: "wilt: load db: in use by another store\n" + lookAdvice, status: exitFailure}, wilt(t, "GET k", "--file", "db"))

	require.NoError(t, p.Process.Kill())
	p.end(t)
	assert.Equal(t, outcome{out: "\"saved\"\n"}, wilt(t, "GET k", "--file", "db"))
}
