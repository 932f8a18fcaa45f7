package store

import (
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/wilt/wilt/store/internal/engine"
	"github.com/wilt/wilt/store/internal/glob"
	"github.com/wilt/wilt/store/internal/page"
)

// HLen counts a hash's fields, in constant time unless some are due and have
// yet to be removed. A missing key gives 0, and a string [ErrWrongType].
//
// Redis: HLEN.
func (o *ops) HLen(key string) (int, error) {
	k, err := o.caller.Read(key, engine.Hash)
	if err != nil {
		return 0, err
	}
	defer k.Release()
	if hash := k.Object(); hash != nil {
		return hash.Len(), nil
	}
	return 0, nil
}

// HGetAll returns a hash's fields with their values. A missing key gives an
// empty map, and a string [ErrWrongType].
//
// Redis: HGETALL.
func (o *ops) HGetAll(key string) (map[string]string, error) {
	pairs, err := o.allPairs(key)
	if err != nil {
		return nil, err
	}
	all := make(map[string]string, len(pairs))
	for _, pair := range pairs {
		all[pair.Name] = pair.Value
	}
	return all, nil
}

// HKeys returns the names of a hash's fields. They are in the order of their
// creation if the hash has never had more than 24. A missing key gives none,
// and a string [ErrWrongType].
//
// Redis: HKEYS.
func (o *ops) HKeys(key string) ([]string, error) {
	pairs, err := o.allPairs(key)
	if err != nil {
		return nil, err
	}
	return names(pairs), nil
}

// HVals returns the values of a hash's fields, in the order of HKeys.
//
// Redis: HVALS.
func (o *ops) HVals(key string) ([]string, error) {
	pairs, err := o.allPairs(key)
	if err != nil {
		return nil, err
	}
	values := make([]string, len(pairs))
	for i, pair := range pairs {
		values[i] = pair.Value
	}
	return values, nil
}

func (o *ops) allPairs(key string) ([]Pair, error) {
	pairs, _, err := o.pairsFrom(key, 0, math.MaxInt)
	return pairs, err
}

// HScan iterates over the fields whose names match a pattern, as in Keys. It
// yields each field that exists throughout, and may or may not yield one that
// comes or goes meanwhile. The loop's body may call the Store or Tx that it
// iterates. An error, such as [ErrWrongType] for a string, is yielded last.
//
// Redis: HSCAN.
func (o *ops) HScan(key, pattern string) iter.Seq2[Pair, error] {
	return paginate(func(cursor uint64) ([]Pair, uint64, error) {
		return o.HScanPage(key, cursor, pattern, scanBatch)
	})
}

// HScanPage is one step of HScan, as ScanPage is of Scan.
//
// Redis: HSCAN.
func (o *ops) HScanPage(key string, cursor uint64, pattern string, count int) (pairs []Pair, next uint64, err error) {
	pairs, next, err = o.pairsFrom(key, cursor, max(count, 1))
	if pattern != "*" {
		pairs = slices.DeleteFunc(pairs, func(pair Pair) bool { return !glob.Match(pattern, pair.Name) })
	}
	return pairs, next, err
}

// pairsFrom reads whole pages from cursor on, until it has count fields.
func (o *ops) pairsFrom(key string, cursor uint64, count int) (pairs []Pair, next uint64, err error) {
	k, err := o.caller.Read(key, engine.Hash)
	if err != nil {
		return nil, 0, err
	}
	defer k.Release()
	if count == math.MaxInt {
		if hash := k.Object(); hash != nil {
			pairs = make([]Pair, 0, hash.Len())
		}
	}
	for next = cursor; next < page.End && len(pairs) < count; {
		next = k.Page(uint32(next), func(f page.Field) { pairs = append(pairs, Pair{f.Name, f.Value}) })
	}
	if cursor == 0 {
		k.CountRead(len(pairs) > 0)
	}
	if next >= page.End {
		next = 0
	}
	return pairs, next, nil
}

// HRandFields returns up to count different fields at random or, if count is
// negative, exactly -count fields that may repeat (at most [MaxSample]). A
// missing key gives none, and a string [ErrWrongType].
//
// Redis: HRANDFIELD.
func (o *ops) HRandFields(key string, count int) ([]Pair, error) {
	if count < -MaxSample {
		return nil, fmt.Errorf("%w: more than %d fields with repeats", ErrTooLarge, MaxSample)
	}
	k, err := o.caller.Read(key, engine.Hash)
	if err != nil {
		return nil, err
	}
	defer k.Release()
	hash := k.Object()
	if hash == nil {
		return nil, nil
	}
	repeats := count < 0
	if repeats {
		count = -count
	} else {
		count = min(count, hash.Len())
	}
	draw := func() Pair {
		f := hash.RandomField()
		return Pair{f.Name, f.Value}
	}
	// Past a third of the hash, listing it is cheaper than drawing from it.
	if count > hash.Len()/3/hash.RandomCost() {
		draw = listThenDraw(hash, repeats)
	}
	picked := make([]Pair, 0, count)
	seen := map[string]bool{}
	for len(picked) < count {
		if pair := draw(); repeats {
			picked = append(picked, pair)
		} else if !seen[pair.Name] {
			seen[pair.Name] = true
			picked = append(picked, pair)
		}
	}
	return picked, nil
}

// listThenDraw lists a hash and returns a function that draws from the list.
func listThenDraw(hash *page.Object, repeats bool) func() Pair {
	all := make([]Pair, 0, hash.Len())
	for f := range hash.Fields() {
		all = append(all, Pair{f.Name, f.Value})
	}
	return func() Pair {
		i := rand.IntN(len(all))
		pair := all[i]
		if !repeats {
			all[i] = all[0]
			all = all[1:]
		}
		return pair
	}
}
