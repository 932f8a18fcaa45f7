package lua

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	vm "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/parse"
)

// compile returns code that any number of machines can run at once.
func compile(source, name string) (code *vm.FunctionProto, err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case syntaxError:
			err = fmt.Errorf("%s:%d: %s", name, cause.line, cause.message)
		default: // the compiler refuses some programs by panicking
			err = fmt.Errorf("%s: %v", name, cause)
		}
	}()
	chunk, err := parse.Parse(strings.NewReader(source), name)
	if err == nil {
		code, err = vm.Compile((&rewriter{constants: map[string]struct{}{}}).block(chunk), name)
	}
	var unparsed *parse.Error
	var uncompiled *vm.CompileError
	switch {
	case errors.As(err, &unparsed):
		line, token := unparsed.Pos.Line, unparsed.Token
		if line == parse.EOF {
			line, token = strings.Count(source, "\n")+1, "<eof>"
		}
		return nil, fmt.Errorf("%s:%d: %s near '%.80s'", name, line, unparsed.Message, token)
	case errors.As(err, &uncompiled):
		return nil, fmt.Errorf("%s:%d: %s", name, uncompiled.Line, uncompiled.Message)
	case err != nil:
		return nil, err
	}
	link(code)
	code.IsVarArg &^= vm.VarArgNeedsArg // or each run would make a table that nothing can name
	return code, nil
}

// syntaxError is how the rewriter gives up.
type syntaxError struct {
	line    int
	message string
}

// operatorMark starts a string constant that stands for one of the operators,
// which no script can name or replace. It is random so that no script has it.
var operatorMark = rand.Text()

// link puts each operator in the place of the constant that stands for it.
func link(code *vm.FunctionProto) {
	// The compiler leaves 12 KB in each function, which the cache would keep.
	code.Code, code.DbgSourcePositions = slices.Clone(code.Code), slices.Clone(code.DbgSourcePositions)
	for i, constant := range code.Constants {
		if text, ok := constant.(vm.LString); ok {
			if name, marked := strings.CutPrefix(string(text), operatorMark); marked {
				code.Constants[i] = operators[name].value()
			}
		}
	}
	for _, inner := range code.FunctionPrototypes {
		link(inner)
	}
}
