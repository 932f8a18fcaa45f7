package remote

import (
	"fmt"
	"strconv"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/deadline"
)

// The last deadline that each kind of entry can carry.
var (
	lastForKey   = deadline.MaxKey.UnixMilli()
	lastForField = deadline.MaxField.UnixMilli()
)

// distant is a TTL of about a thousand years. From there on, the deadline is
// worked out on this side, where it can be checked and added without rounding,
// and where a difference between the two clocks no longer matters.
const distant = 1 << 45

// encodeWhen returns "never", "keep", a positive Unix millisecond, or "+" and
// a positive number of milliseconds from the server's now. What is due on any
// clock is "1".
func encodeWhen(when expiry.When, last int64) (string, error) {
	if err := when.Err(); err != nil {
		return "", err
	}
	switch when {
	case expiry.Never():
		return "never", nil
	case expiry.Keep():
		return "keep", nil
	}
	at, _ := when.AbsoluteMilli()
	ttl, _ := when.RelativeMilli()
	if ttl > 0 {
		if ttl < distant {
			return "+" + decimal(ttl), nil
		}
		at = time.Now().UnixMilli() + ttl
	}
	if at > last || at < 0 && ttl > 0 {
		return "", fmt.Errorf("%w: %v is past the last deadline", store.ErrInvalidExpiry, when)
	}
	return decimal(max(at, 1)), nil
}

var errZeroTTL = fmt.Errorf("%w: a value cannot be written with a TTL of zero", store.ErrInvalidExpiry)

// encodeValueWhen is encodeWhen for a call that writes a value.
func encodeValueWhen(when expiry.When, last int64) (string, error) {
	if when == expiry.After(0) {
		return "", errZeroTTL
	}
	return encodeWhen(when, last)
}

// longAgo is due on any clock. Unlike After(0), a write takes it.
var longAgo = expiry.At(time.UnixMilli(0))

func decimal(n int64) string { return strconv.FormatInt(n, 10) }
