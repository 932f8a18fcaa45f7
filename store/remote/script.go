package remote

import (
	"crypto/sha1"
	_ "embed"
	"encoding/hex"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/wilt/wilt/expiry"
)

//go:embed prelude.lua
var prelude string

// script is a Lua program that answers with a string, an integer or a list of
// answers. It stands in for redis.Script, whose commands cannot be made [once].
type script struct {
	effect effect
	text   func() (source, digest string)
}

func newScript(e effect, body string) *script { return newQuickScript(e, "", body) }

// newQuickScript is newScript with a shortcut, which answers the commonest case
// as body would. It runs before the helpers are built, and so uses none: they
// cost the server as much again as a plain command. It writes once at most.
func newQuickScript(e effect, shortcut, body string) *script {
	return &script{e, sync.OnceValues(func() (string, string) {
		source := shebangs[e] + "local call, key, mayWrite = redis.call, KEYS[1], " + strconv.FormatBool(e != reads) +
			"\ndo" + shortcut + "\nend\n" + link(body)
		digest := sha1.Sum([]byte(source))
		return source, hex.EncodeToString(digest[:])
	})}
}

// With such a first line, a server that is full or read-only decides before it
// runs a script, and one whose writes are paused still runs those that read. A
// scan looks at keys of any slot.
var shebangs = map[effect]string{
	reads:  "#!lua flags=no-writes,allow-cross-slot-keys\n",
	frees:  "#!lua flags=allow-oom\n",
	writes: "#!lua\n",
}

var (
	luaComment    = regexp.MustCompile(`(?m)^ *--.*\n?`)
	luaDefinition = regexp.MustCompile(`(?m)^local (?:function )?(\w+(?:, \w+)*)`)
	luaName       = regexp.MustCompile(`\w+`)
)

// link puts before body the paragraphs of the prelude that it needs and, if it
// queues writes, flushes them after it.
func link(body string) string {
	body = luaComment.ReplaceAllString(body, "")
	if source := withHelpers(body); !strings.Contains(source, "function write(") {
		return source
	}
	return withHelpers("local function main()" + body + "\nend\nlocal reply = main()\nflush()\nreturn reply")
}

func withHelpers(source string) string {
	// A paragraph uses only those above it.
	for _, paragraph := range slices.Backward(strings.Split(luaComment.ReplaceAllString(prelude, ""), "\n\n")) {
		used := luaName.FindAllString(source, -1)
		for _, definition := range luaDefinition.FindAllStringSubmatch(paragraph, -1) {
			if slices.ContainsFunc(strings.Split(definition[1], ", "), func(name string) bool { return slices.Contains(used, name) }) {
				source = paragraph + "\n" + source
				break
			}
		}
	}
	return source
}

// byDigest and bySource return the command that runs p. It is never EVALSHA_RO,
// which a cluster client may send to a replica that lags.
func (s *Store) byDigest(p *script, keys, args []string) *redis.Cmd {
	_, digest := p.text()
	return s.evalCommand("evalsha", digest, keys, args)
}

func (s *Store) bySource(p *script, keys, args []string) *redis.Cmd {
	source, _ := p.text()
	return s.evalCommand("eval", source, keys, args)
}

func (s *Store) evalCommand(name, program string, keys, args []string) *redis.Cmd {
	words := append(make([]any, 0, 3+len(keys)+len(args)), name, program, len(keys))
	for _, key := range keys {
		words = append(words, key)
	}
	for _, arg := range args {
		words = append(words, arg)
	}
	return redis.NewCmd(s.ctx, words...)
}

// unloaded reports that the server did not know the script, and so ran nothing.
func unloaded(err error) bool { return redis.HasErrorPrefix(err, "NOSCRIPT") }

// eval runs p. After an error the reply is empty.
func (s *Store) eval(p *script, keys []string, args ...string) (*reply, error) {
	cmd := s.byDigest(p, keys, args)
	err := s.send(p.effect, cmd)
	if unloaded(err) {
		cmd = s.bySource(p, keys, args)
		err = s.send(p.effect, cmd)
	}
	if err != nil {
		return &reply{}, err
	}
	return new(reply).flatten(cmd.Val()), nil
}

// evalWhen runs p on one key, with when, encoded, after the other arguments.
// There a script can remove it, and be left with a list of fields.
func (s *Store) evalWhen(p *script, key string, when expiry.When, last int64, args ...string) (*reply, error) {
	encode := encodeWhen
	if p.effect == writes {
		encode = encodeValueWhen
	}
	encoded, err := encode(when, last)
	if err != nil {
		return &reply{}, err
	}
	return s.eval(p, []string{key}, append(slices.Clip(args), encoded)...)
}
