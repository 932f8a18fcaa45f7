package store_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const modulePath = "github.com/wilt/wilt/"

// layers lists the packages from the bottom up. One may import only from the
// layers before its own.
var layers = [][]string{
	{"clock", "expiry", "store/internal/osfile"},
	{
		"store/internal/deadline", "store/internal/errs", "store/internal/glob", "store/internal/goroutine", "store/internal/number",
		"store/internal/test/redistest", "store/server/internal/resp", "store/internal/snapshot",
	},
	{"store/internal/flight", "store/internal/page"},
	{"store/internal/change"},
	{"store/internal/effect", "store/durable/internal/disk"},
	{"store/durable/internal/simdisk", "store/durable/internal/wal"},
	{"store/internal/events", "store/internal/shard"},
	{"store/internal/evict"},
	{"store/internal/engine"},
	{"store"},
	{"store/internal/batch"},
	{"store/command", "store/durable", "store/remote", "store/snapfile", "store/transfer"},
	{"store/lua", "store/queue", "store/ratelimit", "store/session", "store/typed"},
	{"store/server"},
	{"store/recipes", "store/server/servertest", "store/internal/test/backendtest", "cmd/wilt"},
}

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	out, err := exec.Command("go", append([]string{"list"}, args...)...).Output()
	require.NoError(t, err)
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func TestImportsPointDown(t *testing.T) {
	layerOf := func(path string) int {
		name := strings.TrimPrefix(path, modulePath)
		layer := slices.IndexFunc(layers, func(names []string) bool { return slices.Contains(names, name) })
		require.NotEqual(t, -1, layer, "%s is in no layer", name)
		return layer
	}
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, modulePath+"...") {
		paths := strings.Fields(line)
		own := layerOf(paths[0])
		for _, imported := range paths[1:] {
			if strings.HasPrefix(imported, modulePath) {
				assert.Less(t, layerOf(imported), own, "%s imports %s", paths[0], imported)
			}
		}
	}
}

func TestTheLibraryCompilesTwoOtherModules(t *testing.T) {
	const otherModule = `{{with .Module}}{{if not .Main}}{{.Path}}{{end}}{{end}}`
	for _, name := range []string{"store", "store/command", "store/server", "store/transfer"} {
		assert.ElementsMatch(t, []string{"github.com/benbjohnson/clock", "github.com/google/btree"},
			goList(t, "-deps", "-f", otherModule, modulePath+name), name)
	}
}
