package command

import (
	"github.com/wilt/wilt/store/internal/engine"
	"github.com/wilt/wilt/store/internal/page"
)

func touch(db database, args []string) (Reply, error) {
	return atomicallyOn(db, args[1:], func(db database) (Reply, error) {
		touched := 0
		for _, key := range args[1:] {
			exists, err := touchKey(db, key)
			if err != nil {
				return Reply{}, err
			}
			if exists {
				touched++
			}
		}
		return count(touched, nil)
	})
}

// touchKey counts as a read of all that a key holds.
func touchKey(db database, key string) (exists bool, err error) {
	k, err := engine.Of(db).Read(key, engine.Any)
	if err != nil {
		return false, err
	}
	defer k.Release()
	if k.IsString() {
		k.Hit(nil)
		return true, nil
	}
	exists = k.Exists()
	if k.CountRead(exists); engine.Evicts(db) { // a policy knows fields, and not hashes
		for next := uint64(0); next < page.End; {
			next = k.Page(uint32(next), func(page.Field) {})
		}
	}
	return exists, nil
}

const memorySyntax = "USAGE key [SAMPLES count]"

var memoryRows = []row{
	{"MEMORY", -2, reads, secondKey, memory, memorySyntax, "Answers the bytes that a key and its value take."},
}

// checkMemory refuses a subcommand of MEMORY, before it is run or queued.
func checkMemory(args []string) error {
	switch {
	case is(args[1], "USAGE") && len(args) >= 3, is(args[1], "HELP") && len(args) == 2:
		return nil
	case is(args[1], "USAGE"), is(args[1], "HELP"):
		return refusal(WrongArity("MEMORY|" + args[1]).Text)
	default:
		return refusalf("ERR unknown subcommand '%s'. Try MEMORY HELP.", excerpt(args[1], maxQuoted))
	}
}

// memory counts exactly, so it has no use for SAMPLES.
func memory(db database, args []string) (Reply, error) {
	if err := checkMemory(args); err != nil || is(args[1], "HELP") {
		return Array(Status("MEMORY "+memorySyntax), Status("MEMORY HELP")), err
	}
	for rest := args[3:]; len(rest) > 0; rest = rest[2:] {
		if !is(rest[0], "SAMPLES") || len(rest) == 1 {
			return Reply{}, errSyntax
		}
		if samples, err := parseInt(rest[1]); err != nil {
			return Reply{}, err
		} else if samples < 0 {
			return Reply{}, errSyntax
		}
	}
	k, err := engine.Of(db).Read(args[2], engine.Any)
	if err != nil {
		return Reply{}, err
	}
	defer k.Release()
	if k.Object() == nil {
		return Reply{}, nil
	}
	return count(k.Object().Bytes(), nil)
}
