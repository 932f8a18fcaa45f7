// Package lua runs the scripts of EVAL, as Redis's Lua 5.1 does. A program opts
// in by giving its server, or its command table, an [Interpreter]:
//
//	srv, err := server.New(s, server.Options{Scripts: lua.Interpreter{}})
//
// A script is one transaction at one instant of the store's clock. It reaches no
// file, process or network, and leaves nothing behind for the next. One that runs
// too long or holds too much is stopped, and its writes are undone.
//
// The parser, the compiler and the virtual machine are those of
// github.com/yuin/gopher-lua. Its libraries are not used: they print and parse
// numbers as Go does, and cannot be interrupted. docs/scripts.md lists what a
// script can call, and where it differs from Redis.
package lua
