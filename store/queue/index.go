package queue

import (
	"errors"
	"slices"
	"sort"
)

// The index is a B+ tree of the waiting jobs' entries, with each node in a field of
// one hash. So a step reads a few small fields on any backend, however many jobs
// wait and however alike their due times are. The store's own index of deadlines
// would not do: Redis has none to ask, and it is slow among equal deadlines.
//
// Nodes split, and go when they are empty, but never merge. All that the index says
// is also in the jobs' records, from which reindex builds it again.

const (
	rootField = "root"
	nodeItems = 32 // few, since each job that comes has a node of each level read, and a leaf written
)

var errDamagedIndex = errors.New("the queue's index is damaged")

// node has sorted items: entries in a leaf, whose level is 0, and otherwise the bounds
// of its children. No item is less than the node's own bound.
type node struct {
	level int64
	bound string
	items []string
}

func nodeField(level int64, bound string) string { return decimal(level) + ":" + bound }

func (tx *transaction) readNode(field, bound string) node {
	value, found := tx.get(tx.keys.index, field)
	if items := unpack(value); len(items) > 1 {
		return node{number(items[0]), bound, items[1:]}
	}
	if found || field != rootField {
		tx.check(errDamagedIndex)
	}
	return node{}
}

func (tx *transaction) child(n node, i int) node {
	return tx.readNode(nodeField(n.level-1, n.items[i]), n.items[i])
}

func (tx *transaction) putNode(field string, level int64, items []string) {
	if len(items) == 0 {
		tx.del(tx.keys.index, field)
	} else {
		tx.set(tx.keys.index, field, pack(append([]string{decimal(level)}, items...)...))
	}
}

// writeNode stores n as any number of nodes, and returns their bounds for the parent.
func (tx *transaction) writeNode(n node) (bounds []string) {
	for half := nodeItems / 2; len(n.items) > nodeItems; {
		bounds = append(bounds, tx.writeNode(node{n.level, n.bound, n.items[:half]})...)
		n.bound, n.items = n.items[half], n.items[half:]
	}
	if tx.putNode(nodeField(n.level, n.bound), n.level, n.items); len(n.items) == 0 {
		return nil
	}
	return append(bounds, n.bound)
}

func (tx *transaction) writeRoot(root node) {
	for len(root.items) > nodeItems {
		root = node{level: root.level + 1, items: tx.writeNode(root)}
	}
	tx.putNode(rootField, root.level, root.items)
}

// splice deletes the remove entries that begin with entry, if that is there. If
// remove is 0 it inserts entry. The entries must be in one leaf.
func (tx *transaction) splice(entry string, remove int) {
	if root := tx.readNode(rootField, ""); tx.spliceBelow(&root, entry, remove) {
		tx.writeRoot(root)
	}
}

// spliceBelow writes the nodes below n that change, and reports whether n has changed.
func (tx *transaction) spliceBelow(n *node, entry string, remove int) (changed bool) {
	before := len(n.items)
	after := sort.Search(before, func(i int) bool { return n.items[i] > entry })
	switch found := after > 0 && n.items[after-1] == entry; {
	case n.level > 0:
		child := node{level: n.level - 1, bound: n.bound} // if entry comes before every child
		if after > 0 {
			child = tx.child(*n, after-1)
		}
		if tx.spliceBelow(&child, entry, remove) {
			n.items = slices.Replace(n.items, max(after-1, 0), after, tx.writeNode(child)...)
		}
	case found:
		n.items = slices.Delete(n.items, after-1, after-1+remove)
	case remove == 0:
		n.items = slices.Insert(n.items, after, entry)
	}
	return len(n.items) != before
}

// front returns the entries of the first leaf.
func (tx *transaction) front() []string {
	n := tx.readNode(rootField, "")
	for n.level > 0 {
		n = tx.child(n, 0)
	}
	if len(n.items) == 0 && tx.length(tx.keys.jobs) > tx.length(tx.keys.running) {
		tx.check(errDamagedIndex) // some job waits, and has no entry
	}
	return n.items
}

// reindex builds the index from the jobs' records, and buries those that are damaged.
func (tx *transaction) reindex() {
	var entries []string
	running := tx.getAll(tx.keys.running)
	for id := range tx.getAll(tx.keys.jobs) {
		if job, found := tx.job(id); found && running[id] == "" {
			entries = append(entries, job.entry())
		}
	}
	slices.Sort(entries)
	_, err := tx.commands.Del(tx.keys.index)
	tx.check(err)
	tx.writeRoot(node{items: entries})
}
