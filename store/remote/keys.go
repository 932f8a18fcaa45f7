package remote

import (
	"fmt"
	"slices"

	"github.com/wilt/wilt/store"
)

// Exists is [store.Store.Exists]: EXISTS.
func (s *Store) Exists(keys ...string) (int, error) { return s.countKeys(existsScript, keys) }

var existsScript = newQuickScript(reads, `
local found = #KEYS == 1 and call('TYPE', key).ok
if found and found ~= 'hash' then return found == 'none' and 0 or 1 end`, `
local count = 0
for _, name in ipairs(KEYS) do
  if kind(name) ~= 'none' then count = count + 1 end
end
return {count}`)

// Del is [store.Store.Del]: UNLINK.
func (s *Store) Del(keys ...string) (int, error) {
	return s.deleting(keys...).countKeys(delScript, distinct(keys))
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

var delScript = newQuickScript(frees, `
if #KEYS == 1 and call('TYPE', key).ok ~= 'hash' then return call('UNLINK', key) end`, `
local count = 0
for _, name in ipairs(KEYS) do
  if kind(name) ~= 'none' then count = count + 1 end
  write('UNLINK', name)
end
return {count}`)

func (s *Store) countKeys(p *script, keys []string) (int, error) {
	if len(keys) == 0 {
		return 0, nil
	}
	r, err := s.eval(p, keys)
	return int(r.integer()), err
}

// Type is [store.Store.Type]: TYPE. A key that another client gave a type
// that package store lacks, such as a list, is [store.ErrWrongType].
func (s *Store) Type(key string) (store.Type, error) {
	r, err := s.eval(typeScript, []string{key})
	if err != nil {
		return store.TypeNone, err
	}
	return r.kind()
}

func (r *reply) kind() (store.Type, error) {
	name := r.text()
	for _, kind := range []store.Type{store.TypeNone, store.TypeString, store.TypeHash} {
		if name == kind.String() {
			return kind, nil
		}
	}
	return store.TypeNone, fmt.Errorf("%w: a %s", store.ErrWrongType, name)
}

var typeScript = newScript(reads, `return {kind(key)}`)

// Rename is [store.Store.Rename]: RENAME.
func (s *Store) Rename(from, to string) error {
	_, err := s.deleting(from, to).carry(renameScript, from, to, "")
	return err
}

// RenameNX is [store.Store.RenameNX]: RENAMENX.
func (s *Store) RenameNX(from, to string) (bool, error) {
	return s.deleting(from, to).carry(renameScript, from, to, "NX")
}

// carry runs a script that answers nothing if from is missing.
func (s *Store) carry(p *script, from, to, cond string) (bool, error) {
	r, err := s.eval(p, []string{from, to}, cond)
	if err == nil && !r.more() {
		err = store.ErrNotFound
	}
	return r.flag(), err
}

var renameScript = newScript(frees, `
if kind(key) == 'none' then return {} end
if ARGV[1] == 'NX' and kind(KEYS[2]) ~= 'none' then return {0} end
call('RENAME', key, KEYS[2])
return {1}`)

// Copy is [store.Store.Copy]: COPY REPLACE.
func (s *Store) Copy(from, to string) error {
	_, err := s.copyKey(from, to, "")
	return err
}

// CopyNX is [store.Store.CopyNX]: COPY.
func (s *Store) CopyNX(from, to string) (bool, error) { return s.copyKey(from, to, "NX") }

func (s *Store) copyKey(from, to, cond string) (bool, error) {
	if from == to {
		return false, fmt.Errorf("%w: a key cannot be copied to itself", store.ErrInvalidArgument)
	}
	return s.deleting(to).carry(copyScript, from, to, cond)
}

var copyScript = newScript(writes, `
if kind(key) == 'none' then return {} end
if ARGV[1] == 'NX' and kind(KEYS[2]) ~= 'none' then return {0} end
return {call('COPY', key, KEYS[2], 'REPLACE')}`)
