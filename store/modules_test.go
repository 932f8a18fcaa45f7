package store_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

// For a program that imports store, "go mod tidy" fetches what store needs, and what
// the tests of all those packages need.
func TestTidyFetchesAtMostSevenModules(t *testing.T) {
	packages := goList(t, "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", modulePath+"store")
	modules := goList(t, append([]string{"-test", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}}{{end}}{{end}}"}, packages...)...)
	slices.Sort(modules)
	modules = slices.Compact(modules)
	assert.Contains(t, modules, "github.com/stretchr/testify")
	assert.LessOrEqual(t, len(modules), 7, modules)
}
