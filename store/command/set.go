package command

import (
	"errors"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

const errDigest = refusal("ERR IFDEQ and IFDNE are not supported; use IFEQ or IFNE")

func comparesDigests(arg string) bool { return is(arg, "IFDEQ") || is(arg, "IFDNE") }

// expiryOption is the option of expiry of a string command. Its time is read
// late, because a syntax error further on comes first.
type expiryOption struct {
	given bool
	form  timeForm // zero if the option takes no time
	time  string
	when  expiry.When // if it takes none
}

// cut takes the option from the front of args. It may repeat but not change.
// The keyword is the command's option that takes no time.
func (o *expiryOption) cut(args []string, keyword string, byKeyword expiry.When) (rest []string, ok bool) {
	switch form, takesTime := timeOption(args[0]); {
	case o.given && form != o.form:
		return args, false
	case takesTime && len(args) > 1:
		*o = expiryOption{given: true, form: form, time: args[1]}
		return args[2:], true
	case is(args[0], keyword):
		*o = expiryOption{given: true, when: byKeyword}
		return args[1:], true
	default:
		return args, false
	}
}

func (o *expiryOption) takesTime() bool { return o.form != timeForm{} }

func (o *expiryOption) resolve(db database) (expiry.When, error) {
	if !o.takesTime() {
		return o.when, nil
	}
	return o.form.stringWhen(db, o.time)
}

type setOptions struct {
	expiry                  expiryOption
	nx, xx, ifeq, ifne, get bool
	old                     string
}

func parseSet(args []string) (o setOptions, err error) {
	for len(args) > 0 {
		switch arg, mayCompare := args[0], len(args) > 1 && !o.nx && !o.xx; {
		case is(arg, "NX") && !o.xx:
			o.nx, args = true, args[1:]
		case is(arg, "XX") && !o.nx:
			o.xx, args = true, args[1:]
		case is(arg, "GET"):
			o.get, args = true, args[1:]
		case is(arg, "IFEQ") && mayCompare && !o.ifne:
			o.ifeq, o.old, args = true, args[1], args[2:]
		case is(arg, "IFNE") && mayCompare && !o.ifeq:
			o.ifne, o.old, args = true, args[1], args[2:]
		case comparesDigests(arg):
			return o, errDigest
		default:
			var ok bool
			if args, ok = o.expiry.cut(args, "KEEPTTL", expiry.Keep()); !ok {
				return o, errSyntax
			}
		}
	}
	return o, nil
}

func set(db database, args []string) (Reply, error) {
	key, text := args[1], args[2]
	o, err := parseSet(args[3:])
	if err != nil {
		return Reply{}, err
	}
	when, err := o.expiry.resolve(db)
	if err != nil {
		return Reply{}, err
	}
	if o.get || (o.nx || o.xx) && (o.ifeq || o.ifne) {
		return o.readAndWrite(db, key, text, when)
	}
	return o.write(db, key, text, when)
}

// write applies one condition: the comparison, if there is one.
func (o setOptions) write(db database, key, text string, when expiry.When) (Reply, error) {
	written, err := true, error(nil)
	switch {
	case o.ifeq:
		written, err = db.SetIfEqual(key, o.old, text, when)
	case o.ifne:
		written, err = db.SetIfNotEqual(key, o.old, text, when)
	case o.nx:
		written, err = db.SetNX(key, text, when)
	case o.xx:
		written, err = db.SetXX(key, text, when)
	default:
		err = db.Set(key, text, when)
	}
	if !written {
		return Reply{}, err
	}
	return OK(), err
}

// readAndWrite serves the options that no single method of the store does.
func (o setOptions) readAndWrite(db database, key, text string, when expiry.When) (Reply, error) {
	return atomically(db, key, func(db database) (reply Reply, err error) {
		old, err := value(db.Get(key))
		if errors.Is(err, store.ErrWrongType) && o.nx && !o.get {
			return Reply{}, nil // NX has failed before anything reads the key
		}
		if existed := old.Kind != KindNull; err == nil && (existed && !o.nx || !existed && !o.xx) {
			reply, err = o.write(db, key, text, when)
		}
		if o.get {
			reply = old
		}
		return reply, err
	})
}
