package command_test

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/wilt/wilt/store"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheManualListsEveryCommandAndMethod(t *testing.T) {
	page, err := os.ReadFile("../../docs/commands.md")
	require.NoError(t, err)
	var documented []string
	deadline := regexp.MustCompile("`deadline` stands for `(.*?)`").FindStringSubmatch(string(page))[1]
	spellOut := strings.NewReplacer(`\|`, "|", "deadline", deadline).Replace
	for _, row := range regexp.MustCompile("(?m)^\\| `([A-Z].*?)` \\|(.*)").FindAllStringSubmatch(string(page), -1) {
		documented = append(documented, spellOut(row[1]))
		for _, method := range regexp.MustCompile("`([A-Z]\\w*)`").FindAllStringSubmatch(row[2], -1) {
			_, exists := reflect.TypeFor[*store.Store]().MethodByName(method[1])
			assert.True(t, exists, "Store has no method %s", method[1])
		}
	}

	var actual []string
	for _, spec := range newClient(t, store.Options{}).table.Specs() {
		actual = append(actual, strings.TrimSpace(spec.Name+" "+spec.Syntax))
	}
	assert.ElementsMatch(t, actual, documented)

	commands := reflect.TypeFor[store.Commands]()
	for i := range commands.NumMethod() {
		if method := commands.Method(i); method.IsExported() {
			assert.True(t, strings.Contains(string(page), "`"+method.Name+"`"), "%s is not in the manual", method.Name)
		}
	}
}
