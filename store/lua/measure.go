package lua

import "reflect"

// measure returns about how many bytes the script holds, or some number past limit.
// It goes by reflection, since gopher-lua shows neither its stacks nor the room in
// its tables.
func (m *machine) measure(limit int) int {
	s := survey{seen: map[uintptr]struct{}{reflect.ValueOf(m).Pointer(): {}}} // the store is behind m
	s.add(reflect.ValueOf(m.states))
	for len(s.pending) > 0 && s.bytes <= int64(limit) && !m.expired.Load() {
		last := len(s.pending) - 1
		v := s.pending[last]
		s.pending = s.pending[:last]
		s.add(v)
	}
	return int(min(s.bytes, int64(limit)+1))
}

// survey adds up the memory that can be reached from some values.
type survey struct {
	bytes   int64
	seen    map[uintptr]struct{}
	pending []reflect.Value // what pointers lead to, since a list can be too long for recursion
}

const (
	// longString is where it pays to count a string once, however often it is held.
	longString = 64
	// leastMapEntries is the room that a table's map has however little it holds.
	leastMapEntries = 16
)

// add counts what v refers to, but not v itself.
func (s *survey) add(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		if v.Len() < longString || s.first(v) {
			s.bytes += int64(v.Len())
		}
	case reflect.Pointer:
		if !v.IsNil() && s.first(v) {
			s.bytes += int64(v.Type().Elem().Size())
			s.pending = append(s.pending, v.Elem())
		}
	case reflect.Interface:
		if v = v.Elem(); v.IsValid() && v.Kind() != reflect.Pointer {
			s.bytes += int64(v.Type().Size())
		}
		s.add(v)
	case reflect.Struct:
		for i := range v.NumField() {
			s.add(v.Field(i))
		}
	case reflect.Slice:
		s.bytes += int64(v.Cap()) * int64(v.Type().Elem().Size())
		for i := range v.Len() {
			s.add(v.Index(i))
		}
	case reflect.Map:
		if !v.IsNil() { // a map is about half full
			s.bytes += 2 * int64(max(v.Len(), leastMapEntries)) * int64(v.Type().Key().Size()+v.Type().Elem().Size())
		}
		for entry := v.MapRange(); entry.Next(); {
			s.add(entry.Value()) // a table also has its keys in a slice
		}
	}
}

func (s *survey) first(v reflect.Value) bool {
	before := len(s.seen)
	s.seen[v.Pointer()] = struct{}{}
	return len(s.seen) > before
}
