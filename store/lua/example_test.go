package lua_test

import (
	"fmt"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/command"
	"github.com/wilt/wilt/store/lua"
)

// A server takes the interpreter in the same way, as Options.Scripts.
func Example() {
	s, err := store.New(store.Options{})
	if err != nil {
		panic(err)
	}
	defer s.Close()
	session := command.NewTable(s, command.Host[struct{}]{Scripts: lua.Interpreter{}}).NewSession(struct{}{})

	const unlock = `if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('DEL', KEYS[1]) end return 0`
	session.Do([]string{"SET", "lock", "ada"})
	fmt.Println(session.Do([]string{"EVAL", unlock, "1", "lock", "bob"}).Int)
	fmt.Println(session.Do([]string{"EVAL", unlock, "1", "lock", "ada"}).Int)
	// Output:
	// 0
	// 1
}
