// Package command runs Redis commands on a store: arguments in, a reply out.
// It knows Redis 8.8's options, replies and error texts, and no protocol.
//
// A [Table] holds the commands. Each client gets a [Session] from it, which
// keeps what MULTI and WATCH need:
//
//	table := command.NewTable(s, command.Host[struct{}]{})
//	session := table.NewSession(struct{}{})
//	defer session.Reset()
//	reply := session.Do([]string{"HSETEX", "h", "EX", "60", "FIELDS", "1", "a", "1"})
//
// A program that serves the table is its [Host]. It renders each [Reply], and
// adds the commands that only it can answer, such as HELLO or SAVE. The type
// parameter is whatever those commands need to know about their client. A [Row]
// adds a command, and a [Section] adds to INFO, here or in a server's options:
//
//	rows := []command.Row[struct{}]{{
//		Spec: command.Spec{Name: "GREET", Arity: 2},
//		Run:  func(_ struct{}, args []string) command.Reply { return command.Bulk("Hello, " + args[1]) },
//	}}
//	sections := []command.Section{{Name: "App", Fields: func() []store.Pair {
//		return []store.Pair{{Name: "app_version", Value: "1.2"}}
//	}}}
//	srv, err := server.New(s, server.Options{Rows: rows, Sections: sections})
//
// Go code that only wants the data is better served by the typed methods of
// package store.
package command
