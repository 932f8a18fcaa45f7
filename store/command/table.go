package command

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/engine"
)

// Spec describes a command, for help, completion and COMMAND.
type Spec struct {
	Name    string // in capitals, at most 32 bytes
	Syntax  string // the arguments after the name, as in "key [NX | XX]"
	Summary string // one sentence
	Group   string // as in "string", "hash" or "connection"
	// Arity is the number of arguments, the name included. -N means N or more.
	Arity int
	// Write is true if the command can change data.
	Write bool
	// The keys are every KeyStep-th argument from FirstKey to LastKey, where
	// the name is 0 and -1 is the last. All are 0 if there are no keys, or if
	// their places depend on the arguments.
	FirstKey, LastKey, KeyStep int
}

// InMulti says what becomes of a host's command between MULTI and EXEC.
type InMulti uint8

const (
	// Queued commands run at EXEC, in their order but after the data commands,
	// when the store is unlocked again. Their replies keep their places.
	Queued InMulti = iota
	// Refused commands get an error, which dooms the transaction.
	Refused
	// Immediate commands run at once, as QUIT and RESET do.
	Immediate
)

// Row is a command that a host adds to the table.
type Row[C any] struct {
	Spec
	InMulti InMulti
	// Run gets the session's client and the arguments, whose number agrees
	// with Arity; args[0] is the name as it was sent. It may call the store.
	Run func(client C, args []string) Reply
}

// Section is a part of INFO's answer that a host adds. Its fields join those
// of an earlier section of the same name, and replace any that they repeat.
type Section struct {
	Name   string // as in "Clients"
	Fields func() []store.Pair
}

// Host is what a program adds to the table. C is its state for one client,
// such as a connection. The zero value adds nothing.
type Host[C any] struct {
	// Rows are further commands. One with the name of another replaces it.
	Rows []Row[C]
	// Sections are further parts of INFO.
	Sections []Section
	// ReadOnly refuses every data command that can write, in scripts too.
	ReadOnly bool
	// Intercept, if not nil, sees each known command of the right arity before
	// it is run or queued, and may answer in its place. The name is Spec.Name.
	// An error answered between MULTI and EXEC dooms the transaction.
	Intercept func(client C, name string, args []string) (reply Reply, answered bool)
	// Scripts, if not nil, adds EVAL and its kin.
	Scripts Interpreter
	// Foretell, if not nil, says which of Rows a script may call, and answers the
	// script in the command's place. It runs under the store's locks and must
	// change nothing. Unless it answers an error, the command itself runs once the
	// script is committed.
	Foretell func(client C, name string, args []string) (reply Reply, allowed bool)
}

// Table is the commands of one store and one host. It is safe for concurrent
// use.
type Table[C any] struct {
	store     *store.Store
	entries   map[string]*entry[C]
	sections  []Section
	intercept func(C, string, []string) (Reply, bool)
	foretell  func(C, string, []string) (Reply, bool)
	scripts   *scriptCache // nil without an interpreter
}

// entry is a command of any origin. Exactly one of its functions is set.
type entry[C any] struct {
	Spec
	inMulti  InMulti
	wholeDB  bool
	layout   keyLayout
	onData   handler
	onScript scriptHandler
	onClient func(s *Session[C], args []string) Reply
}

// NewTable returns the commands on s, with the additions of host. If s is the
// store of a durable one, they include SAVE and LASTSAVE, and INFO describes its disk.
func NewTable[C any](s *store.Store, host Host[C]) *Table[C] {
	if log, ok := engine.Of(s).Group.Log.(durableLog); ok {
		host.Rows = append(savingRows[C](log), host.Rows...)
		host.Sections = append(slices.Clip(host.Sections), Section{"Persistence", log.Info})
	}
	t := &Table[C]{
		store:     s,
		entries:   map[string]*entry[C]{},
		sections:  slices.Clone(host.Sections),
		intercept: host.Intercept,
		foretell:  host.Foretell,
	}
	for _, group := range dataGroups {
		for _, row := range group.rows {
			if host.ReadOnly && row.access == writes {
				row.run = refuseWrite
			}
			t.entries[row.name] = &entry[C]{Spec: row.spec(group.name), wholeDB: row.keys == wholeDB, layout: row.keys, onData: row.run}
		}
	}
	for _, e := range sessionEntries[C]() {
		t.entries[e.Name] = e
	}
	t.addScripts(host.Scripts)
	for _, row := range host.Rows {
		row.Name = strings.ToUpper(row.Name)
		run := func(s *Session[C], args []string) Reply { return row.Run(s.client, args) }
		t.entries[row.Name] = &entry[C]{Spec: row.Spec, inMulti: row.InMulti, onClient: run}
	}
	return t
}

// Bind returns the same commands, whose waits for a disk or a handler end with ctx.
func (t *Table[C]) Bind(ctx context.Context) *Table[C] {
	bound := *t
	bound.store = t.store.Bind(ctx).(*store.Store)
	return &bound
}

func refuseWrite(database, []string) (Reply, error) {
	return Reply{}, refusal("READONLY You can't write against a store that is open read-only.")
}

// durableLog is what package durable's log can do. Importing that package would
// add its dependencies to every server.
type durableLog interface {
	Save() error
	LastSave() time.Time
	Info() []store.Pair
}

func savingRows[C any](log durableLog) []Row[C] {
	save := func(C, []string) Reply {
		if err := log.Save(); err != nil {
			return failure("SAVE", err)
		}
		return OK()
	}
	lastSave := func(C, []string) Reply { return Integer(log.LastSave().Unix()) }
	return []Row[C]{
		{Spec{Name: "SAVE", Arity: 1, Group: "server", Summary: "Compacts the store's directory, and syncs it."}, Refused, save},
		{Spec{Name: "LASTSAVE", Arity: 1, Group: "server", Summary: "Returns the Unix time of the last compaction, or of the start."}, Queued, lastSave},
	}
}

// Specs describes every command, in the order of their names.
func (t *Table[C]) Specs() []Spec {
	specs := make([]Spec, 0, len(t.entries))
	for _, name := range slices.Sorted(maps.Keys(t.entries)) {
		specs = append(specs, t.entries[name].Spec)
	}
	return specs
}

// Lookup describes the command with that name, in any letter case.
func (t *Table[C]) Lookup(name string) (Spec, bool) {
	if e := t.find(name); e != nil {
		return e.Spec, true
	}
	return Spec{}, false
}

// Keys returns the keys that a command names, or that a script declares. A command
// that is unknown, or has the wrong number of arguments, has none.
func (t *Table[C]) Keys(args []string) []string {
	if len(args) == 0 {
		return nil
	}
	switch e := t.find(args[0]); {
	case e == nil || !e.accepts(args):
		return nil
	case e.onScript != nil && e.Name != "SCRIPT":
		declared, _, _ := scriptOperands(args) // a bad count declares none
		return declared
	default:
		return e.appendKeys(nil, args)
	}
}

func (t *Table[C]) find(name string) *entry[C] {
	var capitals [32]byte
	if len(name) > len(capitals) {
		return nil
	}
	for i := range len(name) {
		capitals[i] = upper(name[i])
	}
	return t.entries[string(capitals[:len(name)])]
}

func (s *Spec) accepts(args []string) bool {
	return len(args) == s.Arity || s.Arity < 0 && len(args) >= -s.Arity
}

// appendKeys appends the keys among args, which e accepts.
func (e *entry[C]) appendKeys(keys, args []string) []string {
	if e.KeyStep == 0 {
		return e.layout.appendKeys(keys, args)
	}
	last := e.LastKey
	if last < 0 {
		last += len(args)
	}
	for i := e.FirstKey; i <= last; i += e.KeyStep {
		keys = append(keys, args[i])
	}
	return keys
}
