package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wilt/wilt/store/command"
)

const helpWidth = 78

func (sh *shell) helpCommand() command.Row[struct{}] {
	return command.Row[struct{}]{InMulti: command.Immediate, Run: sh.help, Spec: command.Spec{
		Name: "HELP", Arity: -1, Group: "shell", Syntax: "[command | @group]",
		Summary: "Lists the commands, or describes some."}}
}

func (sh *shell) help(_ struct{}, args []string) command.Reply {
	if len(args) > 2 {
		return command.WrongArity("HELP")
	}
	specs := sh.specs()
	if len(args) == 1 {
		return command.Reply{Kind: command.KindVerbatim, Text: overview(specs)}
	}
	var entries []string
	for _, spec := range specs {
		if strings.EqualFold(args[1], spec.Name) || strings.EqualFold(args[1], "@"+spec.Group) {
			entries = append(entries, fmt.Sprintf("%s\n  %s\n", strings.TrimSpace(spec.Name+" "+spec.Syntax), spec.Summary))
		}
	}
	if entries == nil {
		return command.Errorf("ERR no help for '%.128s'; HELP lists the commands", args[1])
	}
	return command.Reply{Kind: command.KindVerbatim, Text: strings.Join(entries, "\n")}
}

// specs adds the one command that never reaches the table.
func (sh *shell) specs() []command.Spec {
	return append(sh.table.Specs(),
		command.Spec{Name: "EXIT", Group: "shell", Summary: "Is QUIT."},
		command.Spec{Name: "QUIT", Group: "shell", Summary: "Leaves wilt, as Ctrl-D does."})
}

func overview(specs []command.Spec) string {
	groups := map[string][]string{}
	for _, spec := range specs {
		groups[spec.Group] = append(groups[spec.Group], spec.Name)
	}
	var out strings.Builder
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		fmt.Fprintf(&out, "@%s\n", group)
		line := " "
		for _, name := range groups[group] {
			if len(line)+len(name) >= helpWidth {
				fmt.Fprintln(&out, line)
				line = " "
			}
			line += " " + name
		}
		fmt.Fprintln(&out, line)
	}
	out.WriteString("\nHELP HEXPIRE describes a command, and HELP @hash a group.\n")
	return out.String()
}
