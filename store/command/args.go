package command

import (
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/number"
)

func upper(c byte) byte {
	if 'a' <= c && c <= 'z' {
		return c - 'a' + 'A'
	}
	return c
}

// is reports whether arg is the keyword, which is given in capitals. Unlike
// strings.EqualFold, it does not take the Kelvin sign for a K.
func is(arg, keyword string) bool {
	if len(arg) != len(keyword) {
		return false
	}
	for i := range len(arg) {
		if upper(arg[i]) != keyword[i] {
			return false
		}
	}
	return true
}

func parseInt(arg string) (int64, error) {
	n, ok := number.ParseInt(arg)
	if !ok {
		return 0, errNotInteger
	}
	return n, nil
}

func parseIntWithin(arg string, low, high int64) (int64, error) {
	n, err := parseInt(arg)
	if err == nil && (n < low || n > high) {
		err = refusalf("ERR value is out of range, value must between %d and %d", low, high)
	}
	return n, err
}

// pairsOf takes names and values in turn.
func pairsOf(args []string) []store.Pair {
	pairs := make([]store.Pair, len(args)/2)
	for i := range pairs {
		pairs[i] = store.Pair{Name: args[2*i], Value: args[2*i+1]}
	}
	return pairs
}
