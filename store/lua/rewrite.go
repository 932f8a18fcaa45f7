package lua

import (
	"cmp"
	"slices"
	"strconv"

	vm "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
)

const (
	// The compiler's time grows with the square of both of these.
	maxSyntaxDepth = 250
	maxConstants   = 4000 // different names and literals, and functions
	// maxListItems is within what the compiler can number in one constructor.
	maxListItems = 20_000
)

// rewriter turns a syntax tree into one that gopher-lua runs as Lua 5.1 would run
// the original. Where the machine's operator differs from Lua's, it calls one of
// [operators] instead. Where the compiler gets a construct wrong, it says the same
// in a plainer one; ../server/testdata/scripts.txt has a case for each.
type rewriter struct {
	depth     int
	functions int // seen so far
	constants map[string]struct{}
}

func (r *rewriter) enter(node ast.PositionHolder) {
	if r.depth++; r.depth > maxSyntaxDepth {
		panic(syntaxError{node.Line(), "chunk has too many syntax levels"})
	}
}

func (r *rewriter) leave() { r.depth-- }

func (r *rewriter) count(node ast.PositionHolder, constant string) {
	if r.constants[constant] = struct{}{}; len(r.constants)+r.functions > maxConstants {
		panic(syntaxError{node.Line(), "chunk has more than " + strconv.Itoa(maxConstants) + " names, constants and functions"})
	}
}

func (r *rewriter) block(stmts []ast.Stmt) []ast.Stmt {
	for i, s := range stmts {
		stmts[i] = r.stmt(s)
	}
	return stmts
}

func (r *rewriter) stmt(stmt ast.Stmt) ast.Stmt {
	r.enter(stmt)
	defer r.leave()
	switch s := stmt.(type) {
	case *ast.AssignStmt:
		return r.assignment(s)
	case *ast.LocalAssignStmt:
		r.list(s.Exprs)
		// The compiler takes "local f = function" for "local function f", in which f
		// means itself. The parser gives a last line only to the latter.
		if len(s.Exprs) == 1 && s.LastLine() == 0 {
			if _, ok := s.Exprs[0].(*ast.FunctionExpr); ok {
				s.Exprs = append(s.Exprs, at(s, &ast.NilExpr{}))
			}
		}
	case *ast.FuncCallStmt:
		s.Expr = r.expr(s.Expr)
	case *ast.DoBlockStmt:
		r.block(s.Stmts)
	case *ast.IfStmt:
		s.Condition = r.expr(s.Condition)
		r.block(s.Then)
		r.block(s.Else)
	case *ast.WhileStmt:
		// The condition moves into the body, behind the statement that loop puts first.
		leave := at(s, &ast.IfStmt{Condition: at(s, &ast.UnaryNotOpExpr{Expr: s.Condition}), Then: []ast.Stmt{at(s, &ast.BreakStmt{})}})
		s.Condition, s.Stmts = at(s, &ast.TrueExpr{}), slices.Insert(s.Stmts, 0, ast.Stmt(leave))
		return r.loop(s, &s.Stmts, nil)
	case *ast.RepeatStmt:
		return r.loop(s, &s.Stmts, &s.Condition)
	case *ast.NumberForStmt:
		s.Init, s.Limit = r.bound(s.Init, "initial value"), r.bound(s.Limit, "limit")
		if s.Step != nil {
			s.Step = r.bound(s.Step, "step")
		}
		return r.loop(s, &s.Stmts, nil)
	case *ast.GenericForStmt:
		// Only the results of a call are padded to the three values that a loop takes.
		if r.list(s.Exprs); len(s.Exprs) > 1 || !expands(s.Exprs[0]) {
			all := operator(s, "values", s.Exprs...)
			all.AdjustRet = false
			s.Exprs = []ast.Expr{all}
		}
		return r.loop(s, &s.Stmts, nil)
	case *ast.FuncDefStmt:
		r.expr(cmp.Or(s.Name.Func, s.Name.Receiver))
		r.expr(s.Func)
	case *ast.ReturnStmt:
		r.list(s.Exprs)
	case *ast.GotoStmt, *ast.LabelStmt:
		panic(syntaxError{s.Line(), "Lua 5.1 has no goto"})
	}
	return stmt
}

// assignment computes all operands into temporaries before it assigns any. The
// compiler would write to a variable while its old value is still needed.
func (r *rewriter) assignment(s *ast.AssignStmt) ast.Stmt {
	var stmts []ast.Stmt
	keep := func(n int, exprs ...ast.Expr) []ast.Expr {
		local, names := &ast.LocalAssignStmt{Exprs: exprs}, make([]ast.Expr, n)
		for i := range n {
			local.Names = append(local.Names, temporary(r.depth, len(stmts), i))
			names[i] = at(s, &ast.IdentExpr{Value: local.Names[i]})
		}
		stmts = append(stmts, at(s, local))
		return names
	}
	for _, target := range s.Lhs {
		if field, ok := target.(*ast.AttrGetExpr); ok {
			field.Object = keep(1, r.expr(field.Object))[0]
			if field.Key = r.expr(field.Key); !isNearKey(field.Key) {
				field.Key = keep(1, field.Key)[0]
			}
		} else {
			r.expr(target)
		}
	}
	values := keep(len(s.Lhs), r.list(s.Rhs)...)
	for i, target := range slices.Backward(s.Lhs) {
		if field, ok := target.(*ast.AttrGetExpr); ok && !isNearKey(field.Key) {
			stmts = append(stmts, at(s, &ast.FuncCallStmt{Expr: operator(s, "set", field.Object, field.Key, values[i])}))
		} else {
			stmts = append(stmts, at(s, &ast.AssignStmt{Lhs: []ast.Expr{target}, Rhs: values[i : i+1]}))
		}
	}
	return at(s, &ast.DoBlockStmt{Stmts: stmts})
}

// temporary returns a name that no script can write.
func temporary(parts ...int) (name string) {
	for _, part := range parts {
		name += "#" + strconv.Itoa(part)
	}
	return name
}

// loop rewrites a loop's body and its condition, if it has one.
//
// The compiler misdirects a jump back to another jump, so the body gets a first
// statement that is none.
//
// A break does not close the variables that functions have captured in the blocks
// that it leaves. So a loop with functions goes into a block whose end closes
// them: one with a captured variable of its own.
func (r *rewriter) loop(s ast.Stmt, body *[]ast.Stmt, condition *ast.Expr) ast.Stmt {
	before, name := r.functions, temporary(r.depth)
	*body = slices.Insert(r.block(*body), 0, ast.Stmt(at(s, &ast.LocalAssignStmt{Names: []string{name}})))
	if condition != nil {
		*condition = r.expr(*condition)
	}
	if r.functions == before {
		return s
	}
	capture := at(s, &ast.FunctionExpr{
		ParList: &ast.ParList{},
		Stmts:   []ast.Stmt{at(s, &ast.ReturnStmt{Exprs: []ast.Expr{at(s, &ast.IdentExpr{Value: name})}})},
	})
	local := at(s, &ast.LocalAssignStmt{Names: []string{name}, Exprs: []ast.Expr{capture}})
	return at(s, &ast.DoBlockStmt{Stmts: []ast.Stmt{local, s}})
}

// bound lets a numeric for take a string, such as ARGV[1].
func (r *rewriter) bound(e ast.Expr, role string) ast.Expr {
	if _, ok := e.(*ast.NumberExpr); ok {
		return r.expr(e)
	}
	return operator(e, "bound", r.expr(e), at(e, &ast.StringExpr{Value: role}))
}

func (r *rewriter) list(exprs []ast.Expr) []ast.Expr {
	for i, e := range exprs {
		exprs[i] = r.expr(e)
	}
	return exprs
}

func (r *rewriter) expr(expr ast.Expr) ast.Expr {
	r.enter(expr)
	defer r.leave()
	switch e := expr.(type) {
	case *ast.NumberExpr: // the compiler would read 0010 as octal
		n, ok := parseNumber(e.Value)
		if !ok {
			panic(syntaxError{e.Line(), "malformed number near '" + e.Value + "'"})
		}
		e.Value = strconv.FormatFloat(n, 'g', -1, 64)
		r.count(e, e.Value)
	case *ast.StringExpr:
		r.count(e, e.Value)
	case *ast.IdentExpr:
		r.count(e, e.Value)
	case *ast.AttrGetExpr:
		if e.Object, e.Key = r.expr(e.Object), r.expr(e.Key); !isNearKey(e.Key) {
			return operator(e, "get", e.Object, e.Key)
		}
	case *ast.TableExpr:
		return r.constructor(e)
	case *ast.FuncCallExpr:
		if e.Func != nil {
			e.Func = r.expr(e.Func)
		} else {
			e.Receiver = r.expr(e.Receiver)
			r.count(e, e.Method)
		}
		r.list(e.Args)
	case *ast.LogicalOpExpr:
		e.Lhs, e.Rhs = r.expr(e.Lhs), r.expr(e.Rhs)
	case *ast.RelationalOpExpr:
		e.Lhs, e.Rhs = r.expr(e.Lhs), r.expr(e.Rhs)
	case *ast.StringConcatOpExpr:
		var operands []ast.Expr
		for link, ok := e, true; ok; link, ok = expr.(*ast.StringConcatOpExpr) {
			operands, expr = append(operands, link.Lhs), link.Rhs
		}
		return operator(expr, "..", r.list(append(operands, single(expr)))...)
	case *ast.ArithmeticOpExpr:
		if e.Lhs, e.Rhs = r.expr(e.Lhs), r.expr(e.Rhs); e.Operator == "%" {
			return operator(e, "%", e.Lhs, e.Rhs)
		}
	case *ast.UnaryMinusOpExpr:
		e.Expr = r.expr(e.Expr)
	case *ast.UnaryNotOpExpr:
		e.Expr = r.expr(e.Expr)
	case *ast.UnaryLenOpExpr:
		e.Expr = r.expr(e.Expr)
	case *ast.FunctionExpr:
		r.functions++
		r.count(e, "")
		r.block(e.Stmts)
	}
	return expr
}

func (r *rewriter) constructor(e *ast.TableExpr) ast.Expr {
	var items []*ast.Field // the fields without a key
	computedKeys := false
	for _, field := range e.Fields {
		if field.Value = r.expr(field.Value); field.Key == nil {
			items = append(items, field)
			continue
		}
		single(field.Value) // or else a call in the last field would count as items
		if field.Key = r.expr(field.Key); !isNearKey(field.Key) {
			field.Key, computedKeys = operator(field.Key, "key", field.Key), true
		}
	}
	if len(items) > maxListItems {
		panic(syntaxError{e.Line(), "table constructor has more than " + strconv.Itoa(maxListItems) + " items"})
	}
	// The compiler stores items in batches, and miscounts when a full batch is
	// followed by anything but another single item. Then each item gets its key.
	var rest []ast.Expr
	if n := len(items); n >= vm.FieldsPerFlush && (n < len(e.Fields) || expands(items[n-1].Value)) {
		if last := e.Fields[len(e.Fields)-1]; last.Key == nil {
			e.Fields, items = e.Fields[:len(e.Fields)-1], items[:n-1]
			rest = []ast.Expr{numeral(e, n), last.Value}
		}
		for i, item := range items {
			item.Key = r.expr(numeral(e, i+1))
			single(item.Value)
		}
	}
	if rest == nil && !computedKeys {
		return e
	}
	return operator(e, "table", append([]ast.Expr{e}, rest...)...)
}

// isNearKey reports whether a key is sure to be no [farKey], so that the machine
// can be left to look it up.
func isNearKey(key ast.Expr) bool {
	switch k := key.(type) {
	case *ast.StringExpr:
		return true
	case *ast.NumberExpr:
		n, _ := parseNumber(k.Value)
		return n < lastNearKey
	}
	return false
}

// expands reports whether e gives all its values at the end of a list.
func expands(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.FuncCallExpr:
		return !e.AdjustRet
	case *ast.Comma3Expr:
		return !e.AdjustRet
	}
	return false
}

// single makes e give one value, as parentheses do.
func single(expr ast.Expr) ast.Expr {
	switch e := expr.(type) {
	case *ast.FuncCallExpr:
		e.AdjustRet = true
	case *ast.Comma3Expr:
		e.AdjustRet = true
	}
	return expr
}

// operator returns a call of one of the operators, for one value.
func operator(where ast.PositionHolder, name string, operands ...ast.Expr) *ast.FuncCallExpr {
	fn := at(where, &ast.StringExpr{Value: operatorMark + name})
	return at(where, &ast.FuncCallExpr{Func: fn, Args: operands, AdjustRet: true})
}

func numeral(where ast.PositionHolder, n int) ast.Expr {
	return at(where, &ast.NumberExpr{Value: strconv.Itoa(n)})
}

// at gives a new node the line of another.
func at[N ast.PositionHolder](where ast.PositionHolder, node N) N {
	node.SetLine(where.Line())
	node.SetLastLine(where.Line())
	return node
}
