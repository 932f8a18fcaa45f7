package server

import (
	"slices"
	"strings"

	"github.com/wilt/wilt/store/command"
)

var commandFamily = family{
	{"COUNT", 2, (*conn).commandCount, ""},
	{"LIST", -2, (*conn).commandList, ""},
	{"INFO", -2, (*conn).commandInfo, "[command ...]"},
	{"DOCS", -2, (*conn).commandDocs, "[command ...]"},
}

func (c *conn) command(args []string) command.Reply {
	if len(args) == 1 {
		return c.describeAll(specInfo)
	}
	return commandFamily.run(c, args)
}

func (c *conn) describeAll(describe func(command.Spec) command.Reply) command.Reply {
	var items []command.Reply
	for _, spec := range c.server.table.Specs() {
		items = append(items, describe(spec))
	}
	return command.Array(items...)
}

func (c *conn) commandCount([]string) command.Reply {
	return command.Integer(int64(len(c.server.table.Specs())))
}

func (c *conn) commandList(args []string) command.Reply {
	if len(args) > 2 {
		return command.Errorf("ERR COMMAND LIST takes no filter on this server")
	}
	return c.describeAll(specName)
}

func (c *conn) commandInfo(args []string) command.Reply {
	if len(args) == 2 {
		return c.describeAll(specInfo)
	}
	items := make([]command.Reply, len(args)-2)
	described := map[string]command.Reply{} // a repeated name costs no further memory
	for i, name := range args[2:] {
		if spec, ok := c.server.table.Lookup(name); ok {
			if _, ok := described[spec.Name]; !ok {
				described[spec.Name] = specInfo(spec)
			}
			items[i] = described[spec.Name]
		}
	}
	return command.Array(items...)
}

func (c *conn) commandDocs(args []string) command.Reply {
	var items []command.Reply
	for _, spec := range c.server.table.Specs() {
		isSpec := func(name string) bool { return strings.EqualFold(name, spec.Name) }
		if len(args) == 2 || slices.ContainsFunc(args[2:], isSpec) {
			items = append(items, specName(spec), specDocs(spec))
		}
	}
	return command.Map(items...)
}

func specName(spec command.Spec) command.Reply { return command.Bulk(strings.ToLower(spec.Name)) }

func specInfo(spec command.Spec) command.Reply {
	none := command.Reply{Kind: command.KindSet}
	flags := none
	switch {
	case spec.Write:
		flags.Items = []command.Reply{command.Status("write")}
	case onlyReads(spec):
		flags.Items = []command.Reply{command.Status("readonly")}
	}
	return command.Array(specName(spec), command.Integer(int64(spec.Arity)), flags,
		command.Integer(int64(spec.FirstKey)), command.Integer(int64(spec.LastKey)), command.Integer(int64(spec.KeyStep)),
		none, none, none, none) // ACL categories, tips, key specifications, subcommands
}

// onlyReads reports whether a command that does not write reads data, which is
// what makes a client send it to a replica.
func onlyReads(spec command.Spec) bool {
	return spec.Group == "generic" || strings.HasSuffix(spec.Name, "_RO") || spec.FirstKey > 0 && spec.Group != "transactions"
}

// specDocs gives each word of the syntax as an argument, which is enough for
// the help and the hints of redis-cli.
func specDocs(spec command.Spec) command.Reply {
	var arguments []command.Reply
	for word := range strings.FieldsSeq(spec.Syntax) {
		arguments = append(arguments, command.Map(
			command.Bulk("name"), command.Bulk(word),
			command.Bulk("type"), command.Bulk("string"),
			command.Bulk("display_text"), command.Bulk(word)))
	}
	docs := command.Map(
		command.Bulk("summary"), command.Bulk(spec.Summary),
		command.Bulk("group"), command.Bulk(spec.Group))
	if arguments != nil {
		docs.Items = append(docs.Items, command.Bulk("arguments"), command.Array(arguments...))
	}
	return docs
}
