// Package simdisk is a directory in memory that can fail any operation, and can
// show what a power cut would leave. It is for tests.
package simdisk

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/wilt/wilt/store/durable/internal/disk"
	"github.com/wilt/wilt/store/internal/osfile"
)

// sector is the unit that reaches the disk whole or not at all. It is far
// smaller than a real one, so that short histories tear too.
const sector = 64

// Op is an operation that changes the disk.
type Op struct {
	Verb string // edit, write, truncate, sync, rename, remove or syncdir
	Name string
}

// Disk implements [disk.Dir].
type Disk struct {
	mu     sync.Mutex
	before func(Op) error
	locked bool
	room   int // if not zero, the most bytes that the files can hold
	tosses int // decides what a failing sync writes
	names  map[string]*inode
	stable map[string]*inode // names as of the last sync
}

type inode struct {
	cached, stable []byte
	dirty          map[int]bool // by sector
	written        time.Time
}

// New returns an empty disk.
func New() *Disk { return &Disk{names: map[string]*inode{}, stable: map[string]*inode{}} }

// Before has hook called ahead of each operation, with no lock held. Its error
// fails the operation in the worst way that a kernel does: a write is half done,
// and a sync writes some of what it had to, and forgets the rest.
func (d *Disk) Before(hook func(Op) error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.before = hook
}

// Limit has writes fail with ENOSPC once the files hold that many bytes. Zero is no limit.
func (d *Disk) Limit(bytes int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.room = bytes
}

// free returns the room that is left. It needs the lock.
func (d *Disk) free() int {
	if d.room == 0 {
		return math.MaxInt32
	}
	free := d.room
	for _, n := range d.names {
		free -= len(n.cached)
	}
	return max(free, 0)
}

// TryLock implements [disk.Dir].
func (d *Disk) TryLock() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.locked {
		return osfile.ErrLocked
	}
	d.locked = true
	return nil
}

// KeepLock implements [disk.Dir].
func (d *Disk) KeepLock() error { return nil }

// Unlock implements [disk.Dir].
func (d *Disk) Unlock() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.locked = false
	return nil
}

// begin asks the hook, and returns with the lock held.
func (d *Disk) begin(verb, name string) (err error) {
	d.mu.Lock()
	if hook := d.before; hook != nil {
		d.mu.Unlock()
		err = hook(Op{verb, name})
		d.mu.Lock()
	}
	return err
}

// AfterKill returns the disk as the next process would find it: nothing is lost,
// and nothing more is safe.
func (d *Disk) AfterKill() *Disk {
	d.mu.Lock()
	defer d.mu.Unlock()
	copies := map[*inode]*inode{}
	clone := func(from map[string]*inode) map[string]*inode {
		to := map[string]*inode{}
		for name, n := range from {
			if copies[n] == nil {
				copies[n] = &inode{slices.Clone(n.cached), slices.Clone(n.stable), maps.Clone(n.dirty), n.written}
			}
			to[name] = copies[n]
		}
		return to
	}
	return &Disk{names: clone(d.names), stable: clone(d.stable)}
}

// AfterPowerCut returns a disk with all that was synced, and with each other
// name, length and sector by the given chance.
func (d *Disk) AfterPowerCut(random *rand.Rand, chance float64) *Disk {
	d.mu.Lock()
	defer d.mu.Unlock()
	lucky := func() bool { return random.Float64() < chance }
	all := maps.Clone(d.stable)
	maps.Copy(all, d.names)
	after := New()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		n := d.stable[name]
		if lucky() {
			n = d.names[name]
		}
		if n != nil {
			after.Put(name, n.persisted(lucky))
		}
	}
	return after
}

// persisted returns the contents once the lucky part of the cache is written.
func (n *inode) persisted(lucky func() bool) []byte {
	data := slices.Clone(n.stable)
	if lucky() {
		data = resized(data, len(n.cached))
	}
	for at := 0; at < min(len(data), len(n.cached)); at += sector {
		if n.dirty[at/sector] && lucky() {
			copy(data[at:], n.cached[at:min(at+sector, len(n.cached))])
		}
	}
	return data
}

func resized(data []byte, size int) []byte {
	return append(data[:min(size, len(data))], make([]byte, max(size-len(data), 0))...)
}

// Put makes a file that is wholly synced.
func (d *Disk) Put(name string, data []byte) {
	d.mu.Lock()
	defer d.mu.Unlock()
	n := &inode{slices.Clone(data), slices.Clone(data), map[int]bool{}, time.Now()}
	d.names[name], d.stable[name] = n, n
}

// Files returns a copy of what each file holds.
func (d *Disk) Files() map[string][]byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	files := map[string][]byte{}
	for name, n := range d.names {
		files[name] = append([]byte{}, n.cached...)
	}
	return files
}

// List implements [disk.Dir].
func (d *Disk) List() ([]string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Sorted(maps.Keys(d.names)), nil
}

// Stat implements [disk.Dir].
func (d *Disk) Stat(name string) (disk.Info, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	n := d.names[name]
	if n == nil {
		return disk.Info{}, fs.ErrNotExist
	}
	return disk.Info{Size: int64(len(n.cached)), Written: n.written}, nil
}

// Open implements [disk.Dir].
func (d *Disk) Open(name string) (disk.File, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.names[name] == nil {
		return nil, fs.ErrNotExist
	}
	return &file{d, name, d.names[name]}, nil
}

// Edit implements [disk.Dir].
func (d *Disk) Edit(name string) (disk.File, error) {
	defer d.mu.Unlock()
	if err := d.begin("edit", name); err != nil {
		return nil, err
	}
	if d.names[name] == nil {
		d.names[name] = &inode{dirty: map[int]bool{}}
	}
	return &file{d, name, d.names[name]}, nil
}

// Rename implements [disk.Dir].
func (d *Disk) Rename(from, to string) error {
	defer d.mu.Unlock()
	if err := d.begin("rename", from); err != nil {
		return err
	}
	if d.names[from] == nil {
		return fs.ErrNotExist
	}
	d.names[to] = d.names[from]
	delete(d.names, from)
	return nil
}

// Remove implements [disk.Dir].
func (d *Disk) Remove(name string) error {
	defer d.mu.Unlock()
	if err := d.begin("remove", name); err != nil {
		return err
	}
	if d.names[name] == nil {
		return fs.ErrNotExist
	}
	delete(d.names, name)
	return nil
}

// Sync implements [disk.Dir].
func (d *Disk) Sync() error {
	defer d.mu.Unlock()
	if err := d.begin("syncdir", ""); err != nil {
		return err
	}
	d.stable = maps.Clone(d.names)
	return nil
}

type file struct {
	disk  *Disk
	name  string
	inode *inode // nil once closed
}

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	return bytes.NewReader(f.inode.cached).ReadAt(p, offset)
}

func (f *file) WriteAt(p []byte, offset int64) (int, error) {
	defer f.disk.mu.Unlock()
	err := f.disk.begin("write", f.name)
	start, end := int(offset), int(offset)+len(p)
	if err != nil { // A write within one sector is never torn.
		end = max(start, (start+len(p)/2)/sector*sector)
	}
	n := f.inode
	if most := len(n.cached) + f.disk.free(); end > most {
		if end, err = most, syscall.ENOSPC; end <= start {
			return 0, err
		}
	}
	n.cached, n.written = resized(n.cached, max(end, len(n.cached))), time.Now()
	for at := start; at < end; at += sector - at%sector {
		n.dirty[at/sector] = true
	}
	return copy(n.cached[start:end], p), err
}

func (f *file) Truncate(size int64) error {
	defer f.disk.mu.Unlock()
	if err := f.disk.begin("truncate", f.name); err != nil {
		return err
	}
	f.inode.cached = resized(f.inode.cached, int(size))
	return nil
}

func (f *file) Sync() error {
	defer f.disk.mu.Unlock()
	err := f.disk.begin("sync", f.name)
	f.inode.stable = f.inode.persisted(func() bool {
		f.disk.tosses++
		return err == nil || f.disk.tosses%3 != 0
	})
	clear(f.inode.dirty)
	return err
}

func (f *file) Named() bool {
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	return f.disk.names[f.name] == f.inode
}

func (f *file) Close() error {
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	if f.inode == nil {
		return errors.New("closed twice")
	}
	f.inode = nil
	return nil
}
