package remote_test

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/redistest"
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
		*p = 1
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

func TestRandomCallsAnswerAsTheEmbeddedStoreDoes(t *testing.T) {
	t.Parallel()
	words := []string{"", "*", "1", "-2.5", "9223372036854775807"}
	all := slices.DeleteFunc(methods(), func(m reflect.Method) bool {
		return m.Name == "RandomKey" || m.Name == "HRandFields" || m.Name == "Time"
	})
	for seed, program := range programs {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			model, s := embedded(t), open(t, dial(t, redistest.Start(t, program).Addr))
			r := rand.New(rand.NewPCG(uint64(seed), 0))
			var history []string
			for range 15_000 {
				method := all[r.IntN(len(all))]
				args := arguments(r, method, words, true)
				want := outcome(invoke(model, method, args))
				history = append(history, fmt.Sprintf("\n%s%s = %.60s", method.Name, describe(args), want))
				require.Equal(t, want, outcome(invoke(s, method, args)), history[max(0, len(history)-20):])
			}
		})
	}
}

func describe(args []reflect.Value) string {
	shown := make([]string, len(args))
	for i, arg := range args {
		shown[i] = fmt.Sprint(arg)
	}
	return fmt.Sprintf("%q", shown)
}
