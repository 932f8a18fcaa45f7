package command

import (
	"math"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/number"
)

const (
	errFieldsTwice = refusal("ERR FIELDS keyword specified multiple times")
	errNoFields    = refusal("ERR missing FIELDS argument")
	errFewFields   = refusal("ERR wrong number of arguments")
)

func unknownArgument(arg string) error { return refusalEndingIn("ERR unknown argument: ", arg) }

// wrongTypeOr is for the hash commands in which Redis looks at the key before
// it reads the other arguments, one of which has a fault.
func wrongTypeOr(db database, key string, fault error) (Reply, error) {
	if held, _ := db.Type(key); held == store.TypeString {
		return Reply{}, store.ErrWrongType
	}
	return Reply{}, fault
}

// onlyFields reads a list of fields that is all of args.
func onlyFields(args []string) ([]string, error) {
	switch n, _ := number.ParseInt(args[1]); {
	case !is(args[0], "FIELDS"):
		return nil, refusal("ERR Mandatory argument FIELDS is missing or not at the right position")
	case n < 1:
		return nil, refusal("ERR Number of fields must be a positive integer")
	case n != int64(len(args)-2):
		return nil, refusal("ERR The `numfields` parameter must match the number of arguments")
	}
	return args[2:], nil
}

// cutFields reads a count and that many fields, of width arguments each.
func cutFields(args []string, width int64, badCount refusal) (fields, rest []string, err error) {
	if len(args) == 0 {
		return nil, nil, badCount
	}
	n, _ := number.ParseInt(args[0])
	switch args = args[1:]; {
	case n < 1 || n > math.MaxInt32:
		return nil, nil, badCount
	case n*width > int64(len(args)):
		return nil, nil, errFewFields
	}
	return args[:n*width], args[n*width:], nil
}

// fieldGrammar is how HSETEX or HGETEX takes its options, in any order.
type fieldGrammar struct {
	width       int64       // arguments for each field
	conditional bool        // it has FNX and FXX
	byDefault   expiry.When // without an option of expiry
	keyword     string      // the option of expiry that takes no time
	byKeyword   expiry.When
}

var (
	hsetexGrammar = fieldGrammar{2, true, expiry.Never(), "KEEPTTL", expiry.Keep()}
	hgetexGrammar = fieldGrammar{1, false, expiry.Keep(), "PERSIST", expiry.Never()}
)

type fieldOptions struct {
	when                     expiry.When
	fields                   []string
	ifNoneExists, ifAllExist bool
}

func (g *fieldGrammar) parse(db database, args []string) (opts fieldOptions, err error) {
	opts.when = g.byDefault
	for timed := false; len(args) > 0 && err == nil; {
		arg := args[0]
		args = args[1:]
		switch form, takesTime := timeOption(arg); {
		case is(arg, "FIELDS"):
			if opts.fields != nil {
				return opts, errFieldsTwice
			}
			opts.fields, args, err = cutFields(args, g.width, "ERR invalid number of fields")
		case g.conditional && (is(arg, "FNX") || is(arg, "FXX")):
			if opts.ifNoneExists || opts.ifAllExist {
				return opts, refusal("ERR Only one of FXX or FNX arguments can be specified")
			}
			opts.ifNoneExists, opts.ifAllExist = is(arg, "FNX"), is(arg, "FXX")
		case !takesTime && !is(arg, g.keyword):
			return opts, unknownArgument(arg)
		case timed:
			return opts, refusalf("ERR Only one of EX, PX, EXAT, PXAT or %s arguments can be specified", g.keyword)
		case !takesTime:
			opts.when, timed = g.byKeyword, true
		case len(args) == 0:
			return opts, refusal("ERR missing expire time")
		default:
			opts.when, err = form.fieldWhen(db, args[0])
			args, timed = args[1:], true
		}
	}
	if err == nil && opts.fields == nil {
		err = errNoFields
	}
	return opts, err
}
