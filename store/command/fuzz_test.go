package command_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/command"
	"github.com/stretchr/testify/require"
)

// contents lists all that the store holds, deadlines included.
func (c *client) contents() (lines []string) {
	keys, err := c.store.Keys("*")
	require.NoError(c.t, err)
	reader := c.other()
	for _, key := range keys {
		lines = append(lines, key+show(reader.Do([]string{"PEXPIRETIME", key}))+show(reader.Do([]string{"GET", key})))
		for _, field := range reader.Do([]string{"HKEYS", key}).Items {
			deadline := reader.Do([]string{"HPEXPIRETIME", key, "FIELDS", "1", field.Text})
			lines = append(lines, key+field.Text+show(deadline)+show(reader.Do([]string{"HGET", key, field.Text})))
		}
	}
	slices.Sort(lines)
	return lines
}

// FuzzCommands runs a script in which each line takes a millisecond. No command
// may panic, and neither a read nor a refused command may change anything.
func FuzzCommands(f *testing.F) {
	f.Add("HSETEX h FNX PX 3 FIELDS 2 a 1 b 2\nHEXPIRE h 9 GT FIELDS 1 a\nHGETEX h PERSIST FIELDS 1 b\nHRANDFIELD h -3 WITHVALUES")
	f.Add("SET k 1 NX GET EX 5\nINCREX k BYFLOAT 1.5 UBOUND 2 SATURATE PX 1 ENX\nCOPY k l REPLACE\nSCAN 0 MATCH * TYPE string")
	f.Add("WATCH k\nMULTI\nMSET k 1 l 2\nRENAME k m\nPEXPIREAT m 9223372036854775807\nDBSIZE\nEXEC\nINFO")
	s, err := store.New(store.Options{ManualSweep: true})
	require.NoError(f, err)
	defer s.Close()
	for _, spec := range command.NewTable(s, command.Host[struct{}]{}).Specs() {
		f.Add("HSET key field 1\n" + spec.Name + " " + strings.NewReplacer("[", "", "]", "", "numfields", "1", "seconds", "5").Replace(spec.Syntax))
	}
	f.Fuzz(func(t *testing.T, script string) {
		c := newClient(t, store.Options{MaxBytes: 1 << 20})
		defer c.Reset()
		for line := range strings.Lines(script[:min(len(script), 2000)]) {
			args, err := command.Split(line)
			if err != nil || len(args) == 0 {
				continue
			}
			c.clock.passed.Add(1)
			before := c.contents()
			reply := c.Do(args)
			if spec, _ := c.table.Lookup(args[0]); reply.Kind == command.KindError || !spec.Write && spec.Name != "EXEC" {
				require.Equal(t, before, c.contents(), line)
			}
			if reply.Kind == command.KindError {
				require.Regexp(t, `^[A-Z]+ [^\r\n]+$`, reply.Text)
			}
		}
		before := c.contents()
		var snapshot bytes.Buffer
		require.NoError(t, c.store.Save(&snapshot))
		require.NoError(t, c.store.Restore(&snapshot))
		require.Equal(t, before, c.contents())
	})
}
