package command

import (
	"container/list"
	"strings"
	"sync"
)

// Limits on the script cache. The count of scripts from EVAL is Redis's.
const (
	maxEvaluated  = 500
	maxLoaded     = 10_000
	maxShelfBytes = 16 << 20
)

// scriptCache holds compiled scripts by their SHA-1. Those from EVAL and those
// from SCRIPT LOAD are on separate shelves, so that a client that writes its
// arguments into its scripts pushes out nothing that was loaded on purpose.
type scriptCache struct {
	language Interpreter

	mu                sync.Mutex // the last in any order of locks
	evaluated, loaded shelf
}

// shelf is scripts, of which the one that was used longest ago goes first.
type shelf struct {
	bySHA map[string]*list.Element
	order list.List // of *compiled, the latest in front
	bytes int
}

// find returns nil if there is no script of that name, in any letter case.
func (c *scriptCache) find(sha string) *compiled {
	sha = strings.ToLower(sha)
	c.mu.Lock()
	defer c.mu.Unlock()
	if script := c.loaded.use(sha); script != nil {
		return script
	}
	return c.evaluated.use(sha)
}

// add compiles source unless it is known. load says that SCRIPT LOAD sent it.
func (c *scriptCache) add(source string, load bool) (script *compiled, err error) {
	sha := shaOf(source)
	if script = c.find(sha); script != nil && !load {
		return script, nil
	}
	if script == nil {
		if script, err = compile(c.language, source, sha); err != nil {
			return nil, err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if load {
		c.evaluated.remove(sha)
		c.loaded.put(script, maxLoaded)
	} else {
		c.evaluated.put(script, maxEvaluated)
	}
	return script, nil
}

func (c *scriptCache) flush() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.evaluated, c.loaded = shelf{}, shelf{}
}

func (s *shelf) use(sha string) *compiled {
	e := s.bySHA[sha]
	if e == nil {
		return nil
	}
	s.order.MoveToFront(e)
	return e.Value.(*compiled)
}

func (s *shelf) put(script *compiled, most int) {
	s.remove(script.sha)
	if s.bySHA == nil {
		s.bySHA = map[string]*list.Element{}
	}
	s.bySHA[script.sha] = s.order.PushFront(script)
	s.bytes += script.bytes
	for len(s.bySHA) > most || s.bytes > maxShelfBytes {
		s.remove(s.order.Back().Value.(*compiled).sha)
	}
}

func (s *shelf) remove(sha string) {
	if e := s.bySHA[sha]; e != nil {
		s.bytes -= s.order.Remove(e).(*compiled).bytes
		delete(s.bySHA, sha)
	}
}
