// Package recipes holds the programs of the manual, as examples that go test
// runs. It exports nothing: copy a recipe into your own program.
//
// They stand apart from package store because some need other modules, which
// "go mod tidy" would otherwise fetch for every program that imports store.
package recipes
