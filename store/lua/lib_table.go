package lua

import (
	"sort"

	vm "github.com/yuin/gopher-lua"
)

var tableLibrary = library{
	"concat":   concatItems,
	"foreach":  forEach,
	"foreachi": forEachItem,
	"getn":     func(c call) int { return c.give(vm.LNumber(c.subject().Len())) },
	"insert":   insertItem,
	"maxn":     greatestIndex,
	"remove":   removeItem,
	"sort":     sortItems,
}

func concatItems(c call) int {
	t, separator := c.subject(), ""
	if c.has(2) {
		separator = c.text(2)
	}
	var parts []string
	for i, last := c.integerOr(3, 1), c.integerOr(4, t.Len()); i <= last; i++ {
		item := rawGet(t, vm.LNumber(i))
		text, ok := asText(item)
		if !ok {
			c.fail("invalid value (%s) at index %d in table for 'concat'", item.Type(), i)
		}
		c.reserve(valueBytes)
		parts = append(parts, text)
	}
	return c.give(c.join(parts, separator))
}

func forEach(c call) int {
	t, fn := c.subject(), c.function(2)
	for key, value := range entries(t) {
		c.step()
		if result := c.apply(fn, key, value); result != vm.LNil {
			return c.give(result)
		}
	}
	return 0
}

func forEachItem(c call) int {
	t, fn := c.subject(), c.function(2)
	for i := range t.Len() {
		c.step()
		if result := c.apply(fn, vm.LNumber(i+1), t.RawGetInt(i+1)); result != vm.LNil {
			return c.give(result)
		}
	}
	return 0
}

func insertItem(c call) int {
	t := c.subject()
	end := t.Len() + 1
	at := end
	switch c.GetTop() {
	case 2:
	case 3:
		at = c.integer(2)
	default:
		c.fail("wrong number of arguments to 'insert'")
	}
	if at >= 1 && at < end {
		t.Insert(at, c.Get(-1))
		adoptFarKeys(t, end)
	} else {
		c.rawSet(t, vm.LNumber(at), c.Get(-1))
	}
	return 0
}

func removeItem(c call) int {
	t := c.subject()
	last := t.Len()
	if at := c.integerOr(2, last); at >= 1 && at <= last {
		return c.give(t.Remove(at))
	}
	return 0
}

func greatestIndex(c call) int {
	var greatest vm.LNumber
	for key := range entries(c.subject()) {
		if n, ok := key.(vm.LNumber); ok {
			greatest = max(greatest, n)
		}
	}
	return c.give(greatest)
}

func sortItems(c call) int {
	items := sortedItems{call: c, items: c.subject(), less: c.LessThan}
	if c.has(2) {
		fn := c.function(2)
		items.less = func(a, b vm.LValue) bool { return vm.LVAsBool(c.apply(fn, a, b)) }
	}
	sort.Sort(items)
	return 0
}

// sortedItems sorts a table in place, where the budget sees it.
type sortedItems struct {
	call  call
	items *vm.LTable
	less  func(a, b vm.LValue) bool
}

func (s sortedItems) Len() int { return s.items.Len() }

func (s sortedItems) Less(i, j int) bool {
	s.call.step()
	return s.less(s.items.RawGetInt(i+1), s.items.RawGetInt(j+1))
}

func (s sortedItems) Swap(i, j int) {
	a, b := s.items.RawGetInt(i+1), s.items.RawGetInt(j+1)
	s.items.RawSetInt(i+1, b)
	s.items.RawSetInt(j+1, a)
}
