package transfer_test

import (
	"bytes"
	"context"
	"io"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/transfer"
)

func save(t *testing.T, s *store.Store) *bytes.Buffer {
	var snapshot bytes.Buffer
	require.NoError(t, s.Save(&snapshot))
	return &snapshot
}

var framing = regexp.MustCompile(`(?m)^[*$]\d+\r\n`)

// export returns the words of the commands, without their framing.
func export(t *testing.T, snapshot io.Reader, opts transfer.Options) (string, transfer.Totals) {
	var out strings.Builder
	totals := must(transfer.Export(t.Context(), &out, snapshot, opts))
	return strings.Join(strings.Fields(framing.ReplaceAllString(out.String(), "")), " "), totals
}

func TestExportDropsWhatHasExpired(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // the clock starts at 946684800000
		s, soon := newStore(t, nil), expiry.After(time.Second)
		must(s.SetNX("string", "v", soon))
		fillHash(s, "ended", 1, soon)
		fillHash(s, "hash", 2, expiry.Never())
		must(s.Expire("hash", soon, expiry.Always))
		fillHash(s, "kept", 1, soon)
		must(s.HSet("kept", "f", "v", expiry.After(1001*time.Millisecond)))
		must(s.Expire("kept", expiry.After(1002*time.Millisecond), expiry.Always))
		snapshot := save(t, s)

		time.Sleep(time.Second)
		commands, totals := export(t, snapshot, transfer.Options{})
		assert.Equal(t, "MULTI UNLINK kept HSET kept f v HPEXPIREAT kept 946684801001 FIELDS 1 f PEXPIREAT kept 946684801002 EXEC", commands)
		assert.Equal(t, transfer.Totals{Keys: 1, Fields: 1, Dropped: 4}, totals)
	})
}

func TestExportSendsAHugeHashInChunks(t *testing.T) {
	s := newStore(t, nil)
	fillHash(s, "huge", 1025, expiry.Never())
	fillHash(s, "other", 1, expiry.Never())
	must(s.Expire("huge", expiry.At(newYear), expiry.Always))

	commands, totals := export(t, save(t, s), transfer.Options{Pattern: "h*"})
	const rest = "HSET huge PEXPIREAT huge 4102444800000 EXEC"
	assert.Equal(t, "MULTI UNLINK huge "+rest+" MULTI "+rest+" MULTI "+rest, regexp.MustCompile(` \d+ v`).ReplaceAllString(commands, ""))
	assert.Equal(t, transfer.Totals{Keys: 1, Fields: 1025}, totals)
}

type brokenWriter struct{}

func (brokenWriter) Write([]byte) (int, error) { return 0, errBroken }

func TestExportFailures(t *testing.T) {
	s := newStore(t, nil)
	fillHash(s, "h", 1, expiry.Never())

	_, err := transfer.Export(t.Context(), brokenWriter{}, save(t, s), transfer.Options{})
	assert.ErrorIs(t, err, errBroken)

	_, err = transfer.Export(t.Context(), io.Discard, io.LimitReader(save(t, s), int64(save(t, s).Len()-1)), transfer.Options{})
	assert.ErrorIs(t, err, store.ErrBadSnapshot)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = transfer.Export(ctx, io.Discard, save(t, s), transfer.Options{})
	assert.ErrorIs(t, err, context.Canceled)
}
