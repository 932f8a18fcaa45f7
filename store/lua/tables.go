package lua

import (
	"iter"

	vm "github.com/yuin/gopher-lua"
)

// A table of gopher-lua lacks two things, which the functions here add. So the
// libraries reach a script's tables through them.
//
// It cannot be read-only. A frozen table is therefore an empty one whose metatable
// leads to the contents. No script ever holds either, and all machines share them.
//
// It cannot be sparse: t[29000000] = 1, as for a minute since 1970, fills an array
// of 464 MB. So past lastNearKey, an index that does not follow one in the array
// is stored as a farKey. The index after the array's last is never far, which
// keeps the length operator right.

const lastNearKey = 64

// farKey is a whole number that the machine takes for some other key.
type farKey vm.LNumber

func (k farKey) String() string    { return formatNumber(float64(k)) }
func (farKey) Type() vm.LValueType { return vm.LTNumber }

// arrayIndex reports whether the machine would keep key in a table's array.
func arrayIndex(key vm.LValue) (i int, ok bool) {
	n, ok := key.(vm.LNumber)
	return int(n), ok && n >= 1 && n < vm.LNumber(vm.MaxArrayIndex) && n == vm.LNumber(int(n))
}

// asFarKey returns the far form of a key that has one, and any other as it is.
func asFarKey(key vm.LValue) vm.LValue {
	if i, ok := arrayIndex(key); ok && i > lastNearKey {
		return farKey(i)
	}
	return key
}

// cleared is the value of a far key that was set to nil. It tells [next] where a
// traversal stands that has just cleared its own key.
var cleared = &vm.LUserData{}

func farValue(t *vm.LTable, key farKey) vm.LValue {
	if value := t.RawGetH(key); value != cleared {
		return value
	}
	return vm.LNil
}

// adoptFarKeys moves the entries that follow index i into the array.
func adoptFarKeys(t *vm.LTable, i int) {
	for i++; i > lastNearKey && farValue(t, farKey(i)) != vm.LNil; i++ {
		t.RawSetInt(i, t.RawGetH(farKey(i)))
		t.RawSetH(farKey(i), vm.LNil)
	}
}

func newTable() *vm.LTable { return &vm.LTable{Metatable: vm.LNil} }

// contentsKey is where the metatable of a frozen table has its contents.
var contentsKey = &vm.LUserData{}

const readOnly = "Attempt to modify a readonly table"

var refuseChange = builtin(func(c call) int { return c.fail(readOnly) }).value()

func freeze(contents *vm.LTable) *vm.LTable {
	meta := newTable()
	meta.RawSetH(contentsKey, contents)
	meta.RawSetString("__index", contents)
	meta.RawSetString("__newindex", refuseChange)
	return &vm.LTable{Metatable: meta}
}

// contentsOf returns t itself, unless that is frozen.
func contentsOf(t *vm.LTable) *vm.LTable {
	if meta, ok := t.Metatable.(*vm.LTable); ok {
		if contents, frozen := meta.RawGetH(contentsKey).(*vm.LTable); frozen {
			return contents
		}
	}
	return t
}

func (c call) requireWritable(t *vm.LTable) {
	if contentsOf(t) != t {
		c.raise(vm.LString(readOnly))
	}
}

func rawGet(t *vm.LTable, key vm.LValue) vm.LValue {
	if value := t.RawGet(key); value != vm.LNil {
		return value
	}
	if far, ok := asFarKey(key).(farKey); ok {
		return farValue(t, far)
	}
	return contentsOf(t).RawGet(key)
}

func (c call) rawSet(t *vm.LTable, key, value vm.LValue) {
	c.requireWritable(t)
	far, isFar := asFarKey(key).(farKey)
	if !isFar {
		c.RawSet(t, key, value)
		if key == vm.LNumber(lastNearKey) && value != vm.LNil {
			adoptFarKeys(t, lastNearKey)
		}
		return
	}
	switch i, exists := int(far), farValue(t, far) != vm.LNil; {
	case t.RawGetInt(i) != vm.LNil:
		t.RawSetInt(i, value)
		// Each length would go through the nils that end the array, so they are dropped.
		for length := t.Len(); i > length; i-- {
			t.Remove(-1)
		}
	case value == vm.LNil && exists:
		t.RawSetH(far, cleared)
	case value == vm.LNil:
	case exists || t.RawGetInt(i-1) == vm.LNil:
		t.RawSetH(far, value)
	default:
		if t.RawGetH(far) == cleared {
			t.RawSetH(far, vm.LNil)
		}
		t.RawSetInt(i, value)
		adoptFarKeys(t, i)
	}
}

// next returns the entry after key. Nil is before the first key and after the last.
func next(t *vm.LTable, key vm.LValue) (_, value vm.LValue) {
	t = contentsOf(t)
	if i, ok := arrayIndex(key); ok && t.RawGetInt(i) == vm.LNil {
		switch length := t.Len(); {
		case t.RawGetH(farKey(i)) != vm.LNil:
			key = farKey(i)
		case length == 0: // the array has shrunk since key was in it
			key = vm.LNil
		case length < i:
			key = vm.LNumber(length)
		}
	}
	for key, value = t.Next(key); value == cleared; {
		key, value = t.Next(key)
	}
	if far, ok := key.(farKey); ok {
		key = vm.LNumber(far)
	}
	return key, value
}

// entries goes through a table as pairs does.
func entries(t *vm.LTable) iter.Seq2[vm.LValue, vm.LValue] {
	return func(yield func(key, value vm.LValue) bool) {
		for key, value := next(t, vm.LNil); key != vm.LNil && yield(key, value); {
			key, value = next(t, key)
		}
	}
}

// index is t[key].
func (c call) index(v, key vm.LValue) vm.LValue {
	for range vm.MaxTableGetLoop {
		if t, ok := v.(*vm.LTable); ok {
			if found := rawGet(t, key); found != vm.LNil {
				return found
			}
		}
		switch handler := c.GetMetaField(v, "__index").(type) {
		case *vm.LNilType:
			return vm.LNil
		case *vm.LFunction:
			return c.apply(handler, v, key)
		default:
			v = handler
		}
	}
	c.fail("loop in gettable")
	return nil
}

// assign is t[key] = value.
func (c call) assign(v, key, value vm.LValue) {
	for range vm.MaxTableGetLoop {
		handler := c.GetMetaField(v, "__newindex")
		if t, ok := v.(*vm.LTable); ok && (handler == vm.LNil || contentsOf(t) == t && rawGet(t, key) != vm.LNil) {
			c.rawSet(t, key, value)
			return
		}
		if fn, ok := handler.(*vm.LFunction); ok {
			c.apply(fn, v, key, value)
			return
		}
		v = handler
	}
	c.fail("loop in settable")
}
