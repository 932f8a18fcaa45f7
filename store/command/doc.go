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
// parameter is whatever those commands need to know about their client.
//
// Go code that only wants the data is better served by the typed methods of
// package store.
package command
