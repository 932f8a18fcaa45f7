package lua

import (
	"fmt"
	"math"
	"math/bits"
	"strings"

	vm "github.com/yuin/gopher-lua"
)

var bitLibrary = library{
	"tobit":   func(c call) int { return c.giveBits(c.bits(1)) },
	"bnot":    func(c call) int { return c.giveBits(^c.bits(1)) },
	"bswap":   func(c call) int { return c.giveBits(bits.ReverseBytes32(c.bits(1))) },
	"band":    combine(func(a, b uint32) uint32 { return a & b }),
	"bor":     combine(func(a, b uint32) uint32 { return a | b }),
	"bxor":    combine(func(a, b uint32) uint32 { return a ^ b }),
	"lshift":  shift(func(x uint32, n int) uint32 { return x << n }),
	"rshift":  shift(func(x uint32, n int) uint32 { return x >> n }),
	"arshift": shift(func(x uint32, n int) uint32 { return uint32(int32(x) >> n) }),
	"rol":     shift(bits.RotateLeft32),
	"ror":     shift(func(x uint32, n int) uint32 { return bits.RotateLeft32(x, -n) }),
	"tohex":   toHex,
}

// bits rounds an argument and takes its low 32 bits. Adding 1.5 * 2^52 leaves just
// the whole part in the mantissa, and goes wrong from 2^51 on exactly as in Redis.
func (c call) bits(i int) uint32 { return uint32(math.Float64bits(c.number(i) + 3<<51)) }

func (c call) giveBits(x uint32) int { return c.give(vm.LNumber(int32(x))) }

func combine(op func(a, b uint32) uint32) builtin {
	return func(c call) int {
		x := c.bits(1)
		for i := 2; i <= c.GetTop(); i++ {
			x = op(x, c.bits(i))
		}
		return c.giveBits(x)
	}
}

func shift(op func(x uint32, n int) uint32) builtin {
	return func(c call) int { return c.giveBits(op(c.bits(1), int(c.bits(2)%32))) }
}

func toHex(c call) int {
	hex, digits := fmt.Sprintf("%08x", c.bits(1)), int64(8)
	if c.GetTop() > 1 {
		digits = int64(int32(c.bits(2)))
	}
	if digits < 0 {
		hex, digits = strings.ToUpper(hex), -digits
	}
	return c.give(vm.LString(hex[max(8-digits, 0):]))
}
