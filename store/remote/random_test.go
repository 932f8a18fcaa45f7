package remote_test

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/test/redistest"
)

// methods lists those of store.Commands, so that a new one is tested unasked.
func methods() []reflect.Method {
	var all []reflect.Method
	for i, commands := 0, reflect.TypeFor[store.Commands](); i < commands.NumMethod(); i++ {
		if method := commands.Method(i); method.IsExported() {
			all = append(all, method)
		}
	}
	return all
}

// invoke calls a method, and collects and sorts what comes in no fixed order.
func invoke(s store.Commands, method reflect.Method, args []reflect.Value) (results []any, err error) {
	fn := reflect.ValueOf(s).MethodByName(method.Name)
	call := fn.Call
	if method.Type.IsVariadic() {
		call = fn.CallSlice
	}
	for _, out := range call(args) {
		var words []string
		switch result := out.Interface().(type) {
		case nil:
			continue
		case error:
			return nil, result
		case iter.Seq2[string, error]:
			words, err = distinct(result)
		case iter.Seq2[store.Pair, error]:
			words, err = distinct(result)
		case []string:
			words = slices.Sorted(slices.Values(result))
		default:
			results = append(results, result)
			continue
		}
		results = append(results, words)
	}
	return results, err
}

// arguments makes up those of a method, with one of words for each string.
func arguments(r *rand.Rand, method reflect.Method, words []string, odd bool) []reflect.Value {
	args := make([]reflect.Value, method.Type.NumIn())
	for i := range args {
		args[i] = reflect.New(method.Type.In(i)).Elem()
		fill(r, args[i], words, odd)
	}
	return args
}

// fill sets v at random. Only if odd does it make what a call may refuse.
func fill(r *rand.Rand, v reflect.Value, words []string, odd bool) {
	switch p := v.Addr().Interface().(type) {
	case *string:
		*p = words[r.IntN(len(words))]
	case *bool:
		*p = r.IntN(2) == 0
	case *int:
		*p = draw(r, odd, []int{1, 2}, 0, -1, math.MaxInt)
	case *int64:
		*p = draw(r, odd, []int64{0, 1, -3, 7}, maxInt, minInt)
	case *float64:
		*p = draw(r, odd, []float64{0, 0.1, -2.5, 7}, 1e-30, math.MaxFloat64, -math.MaxFloat64, math.Inf(1), math.Inf(-1), math.NaN())
	case *expiry.When:
		*p = draw(r, odd, []expiry.When{never, keep, at(early), at(late)}, due, past, at(lastField+1), at(lastKey), expiry.After(-1))
	case *expiry.Cond:
		*p = draw(r, odd, []expiry.Cond{expiry.Always, expiry.NX, expiry.XX, expiry.GT, expiry.LT}, expiry.XX|expiry.LT, expiry.NX|expiry.GT)
	default:
		fillParts(r, v, words, odd)
	}
}

func fillParts(r *rand.Rand, v reflect.Value, words []string, odd bool) {
	switch v.Kind() {
	case reflect.Slice:
		for range draw(r, odd, []int{1, 2, 3}, 0) {
			v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
			fill(r, v.Index(v.Len()-1), words, odd)
		}
	case reflect.Pointer:
		if odd && r.IntN(2) == 0 {
			v.Set(reflect.New(v.Type().Elem()))
			fill(r, v.Elem(), words, odd)
		}
	default:
		for i := range v.NumField() {
			fill(r, v.Field(i), words, odd)
		}
	}
}

func draw[T any](r *rand.Rand, odd bool, usual []T, unusual ...T) T {
	if odd && r.IntN(4) == 0 {
		return unusual[r.IntN(len(unusual))]
	}
	return usual[r.IntN(len(usual))]
}

func outcome(results []any, err error) string {
	if err == nil {
		return show(results...)
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return "error: " + err.Error()
}

// call is a method with its arguments.
type call struct {
	method reflect.Method
	args   []reflect.Value
}

func (c call) String() string { return c.method.Name + describe(c.args) }

func (c call) on(s store.Commands) string { return outcome(invoke(s, c.method, c.args)) }

// caller draws calls whose answers two stores must share.
type caller struct {
	*rand.Rand
	methods []reflect.Method
	words   []string
}

func newCaller(words []string, without ...string) caller {
	without = append(without, "RandomKey", "HRandFields", "Time")
	all := slices.DeleteFunc(methods(), func(m reflect.Method) bool { return slices.Contains(without, m.Name) })
	return caller{rand.New(rand.NewPCG(1, 0)), all, words}
}

func (c caller) draw() call {
	method := c.methods[c.IntN(len(c.methods))]
	return call{method, arguments(c.Rand, method, c.words, true)}
}

// transaction draws a function, and runs it on each store.
func (c caller) transaction() (calls []call, run func(store.Commands) string) {
	for range 1 + c.IntN(6) {
		calls = append(calls, c.draw())
	}
	end := draw(c.Rand, true, []error{nil}, errChangedMind)
	return calls, func(s store.Commands) string {
		var answers []any
		err := s.(store.Backend).Atomically(c.words, func(tx store.Commands) error {
			answers = nil
			for _, call := range calls {
				answers = append(answers, call.on(tx))
			}
			return end
		})
		return fmt.Sprint(answers, err)
	}
}

var (
	errChangedMind = errors.New("changed my mind")
	oddWords       = []string{"", "*", "1", "-2.5", "9223372036854775807"}
)

func TestRandomCallsAnswerAsTheEmbeddedStoreDoes(t *testing.T) {
	eachProgram(t, func(t *testing.T, program string) {
		model, s, c := embedded(t), open(t, dial(t, redistest.Start(t, program).Addr)), newCaller(oddWords)
		var history []string
		for range 15_000 {
			call := c.draw()
			want := call.on(model)
			history = append(history, fmt.Sprintf("\n%v = %.60s", call, want))
			require.Equal(t, want, call.on(s), history[max(0, len(history)-20):])
		}
	})
}

// A TTL takes the scripts' shortcuts, which a deadline does not. The stores read
// their clocks apart, so such deadlines are only told from the fixed ones. The
// second user has to do without the newer commands.
func TestRandomCallsWithTTLs(t *testing.T) {
	unfixed := regexp.MustCompile(`\b[12]\d{12}\b`)
	eachProgram(t, func(t *testing.T, program string) {
		server := redistest.Start(t, program)
		for _, rights := range []string{"+@all", "+@all -hsetex -hgetex"} {
			model, s := embedded(t), open(t, dialAs(t, server, rights))
			require.NoError(t, s.FlushAll())
			c := newCaller(oddWords[2:], "HSoonest", "HLatest", "FlushAll")
			for range 2500 {
				call := c.draw()
				for _, arg := range call.args {
					if when, _ := arg.Interface().(expiry.When); when == at(early) || when == at(late) {
						arg.Set(reflect.ValueOf(hour))
					} else if cond, ok := arg.Interface().(expiry.Cond); ok {
						arg.Set(reflect.ValueOf(cond &^ (expiry.GT | expiry.LT)))
					}
				}
				require.Equal(t, unfixed.ReplaceAllString(call.on(model), "soon"), unfixed.ReplaceAllString(call.on(s), "soon"), call)
			}
		}
	})
}

// swell makes a key, if it is no string, a hash that a transaction does not read
// unasked: by its many fields, or by one that the calls can name.
func (c caller) swell(stores ...store.Commands) {
	key, fields := c.words[c.IntN(len(c.words))], pairs(c.words[0], strings.Repeat("x", 70_000))
	if c.IntN(2) == 0 {
		_, fields = numbered(70)
	}
	when := draw(c.Rand, false, []expiry.When{never, at(early), at(middle)})
	for _, s := range stores {
		_, _ = s.HMSet(key, when, fields...) // a string refuses it in every store
	}
}

func TestRandomTransactionsAnswerAsTheEmbeddedStoreDoes(t *testing.T) {
	eachProgram(t, func(t *testing.T, program string) {
		model, s, c := embedded(t), open(t, dial(t, redistest.Start(t, program).Addr)), newCaller(oddWords[2:])
		for range 700 {
			if c.IntN(3) == 0 {
				c.swell(model, s)
			}
			calls, run := c.transaction()
			want, got := run(model), run(s)
			require.True(t, want == got, "%v\n%.500s\n%.500s", calls, want, got)
			assertSameContents(t, model, s, calls)
		}
	})
}

func describe(args []reflect.Value) string {
	shown := make([]string, len(args))
	for i, arg := range args {
		shown[i] = fmt.Sprint(arg)
	}
	return fmt.Sprintf("%q", shown)
}
