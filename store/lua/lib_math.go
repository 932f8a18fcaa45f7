package lua

import (
	"math"

	vm "github.com/yuin/gopher-lua"
)

var mathConstants = constants{"huge": vm.LNumber(math.Inf(1)), "pi": vm.LNumber(math.Pi)}

var mathLibrary = library{
	"abs": unary(math.Abs), "ceil": unary(math.Ceil), "floor": unary(math.Floor), "sqrt": unary(math.Sqrt),
	"exp": unary(math.Exp), "log": unary(math.Log), "log10": unary(log10), "pow": binary(math.Pow),
	"sin": unary(math.Sin), "cos": unary(math.Cos), "tan": unary(math.Tan),
	"asin": unary(math.Asin), "acos": unary(math.Acos), "atan": unary(math.Atan), "atan2": binary(math.Atan2),
	"sinh": unary(math.Sinh), "cosh": unary(math.Cosh), "tanh": unary(math.Tanh),
	"fmod": binary(math.Mod), "mod": binary(math.Mod),

	"deg":   unary(func(x float64) float64 { return x / (math.Pi / 180) }),
	"rad":   unary(func(x float64) float64 { return x * (math.Pi / 180) }),
	"max":   extreme(func(x, best float64) bool { return x > best }),
	"min":   extreme(func(x, best float64) bool { return x < best }),
	"ldexp": func(c call) int { return c.give(vm.LNumber(math.Ldexp(c.number(1), c.integer(2)))) },
	"frexp": func(c call) int {
		fraction, exponent := math.Frexp(c.number(1))
		return c.give(vm.LNumber(fraction), vm.LNumber(exponent))
	},
	"modf": func(c call) int {
		whole, fraction := math.Modf(c.number(1))
		if math.IsInf(whole, 0) {
			fraction = math.Copysign(0, whole)
		}
		return c.give(vm.LNumber(whole), vm.LNumber(fraction))
	},
	"random":     random,
	"randomseed": seedRandom,
}

func unary(fn func(float64) float64) builtin {
	return func(c call) int { return c.give(vm.LNumber(fn(c.number(1)))) }
}

func binary(fn func(a, b float64) float64) builtin {
	return func(c call) int { return c.give(vm.LNumber(fn(c.number(1), c.number(2)))) }
}

func extreme(beats func(x, best float64) bool) builtin {
	return func(c call) int {
		best := c.number(1)
		for i := 2; i <= c.GetTop(); i++ {
			if x := c.number(i); beats(x, best) {
				best = x
			}
		}
		return c.give(vm.LNumber(best))
	}
}

// log10 is exact for a power of ten, as C's is. Go's is under 15 for 1e15.
func log10(x float64) float64 {
	y := math.Log10(x)
	if power := math.Round(y); isFinite(y) && math.Pow10(int(power)) == x {
		return power
	}
	return y
}

// The generator is POSIX's lrand48, so that a seed gives the numbers that it does
// in Redis.
const (
	randomFactor    = 0x5DEECE66D
	randomIncrement = 0xB
	randomSeedTail  = 0x330E
)

func seedRandom(c call) int {
	c.machine.random = uint64(uint32(toInt64(c.number(1))))<<16 | randomSeedTail
	return 0
}

func random(c call) int {
	m := c.machine
	m.random = (m.random*randomFactor + randomIncrement) % (1 << 48)
	fraction := float64(m.random>>17%math.MaxInt32) / math.MaxInt32
	low := 1.0
	switch c.GetTop() {
	case 0:
		return c.give(vm.LNumber(fraction))
	case 1:
	case 2:
		low = math.Trunc(c.number(1))
	default:
		c.fail("wrong number of arguments")
	}
	high := math.Trunc(c.number(c.GetTop()))
	if high < low {
		c.failArgument(c.GetTop(), "interval is empty")
	}
	return c.give(vm.LNumber(math.Floor(fraction*(high-low+1)) + low))
}
