package server

import (
	"slices"
	"strings"

	"github.com/wilt/wilt/store/command"
	"github.com/wilt/wilt/store/internal/number"
)

func (c *conn) tracks() bool { return c.tracking != nil }

func (c *conn) setTracking(mode *trackingMode) {
	if mode != nil || c.tracks() {
		c.tracking, c.caching = mode, c.caching && mode != nil
		c.server.invalidator.set(c.tracker, mode)
	}
}

// TracksReads reports whether the client may cache what the command in hand reads.
func (c *conn) TracksReads() bool {
	m := c.tracking
	return m != nil && !m.broadcast && (!m.optIn || c.caching) && (!m.optOut || !c.caching)
}

// WillRead comes before each read that the client may cache.
func (c *conn) WillRead(keys []string) { c.server.invalidator.remember(c.tracker, keys) }

func (c *conn) clientTracking(args []string) command.Reply {
	mode, refusal := c.trackingOptions(args[3:])
	switch {
	case mode == nil:
		return refusal
	case strings.EqualFold(args[2], "OFF"):
		c.setTracking(nil)
		return command.OK()
	case !strings.EqualFold(args[2], "ON"):
		return syntaxError()
	}
	const switching = " before disabling tracking for this client, and then re-enabling it with a different mode."
	switch old := c.tracking; {
	case !mode.broadcast && mode.prefixes != nil:
		return command.Errorf("ERR PREFIX option requires BCAST mode to be enabled")
	case old != nil && old.broadcast != mode.broadcast:
		return command.Errorf("ERR You can't switch BCAST mode on/off" + switching)
	case mode.broadcast && (mode.optIn || mode.optOut):
		return command.Errorf("ERR OPTIN and OPTOUT are not compatible with BCAST")
	case mode.optIn && mode.optOut:
		return command.Errorf("ERR You can't specify both OPTIN mode and OPTOUT mode")
	case old != nil && (mode.optIn && old.optOut || mode.optOut && old.optIn):
		return command.Errorf("ERR You can't switch OPTIN/OPTOUT mode" + switching)
	case mode.broadcast:
		if mode.prefixes, refusal = joinPrefixes(old, mode.prefixes); mode.prefixes == nil {
			return refusal
		}
	}
	c.setTracking(mode)
	return command.OK()
}

// trackingOptions returns the mode that args ask for, or nil and the reason.
func (c *conn) trackingOptions(args []string) (*trackingMode, command.Reply) {
	mode := &trackingMode{client: c}
	switches := map[string]*bool{"BCAST": &mode.broadcast, "OPTIN": &mode.optIn, "OPTOUT": &mode.optOut, "NOLOOP": &mode.noLoop}
	for ; len(args) > 0; args = args[1:] {
		switch option := strings.ToUpper(args[0]); {
		case switches[option] != nil:
			*switches[option] = true
		case option == "PREFIX" && len(args) > 1:
			args = args[1:]
			mode.prefixes = append(mode.prefixes, strings.Clone(args[0]))
		case option != "REDIRECT" || len(args) == 1:
			return nil, syntaxError()
		case mode.redirect != nil:
			return nil, command.Errorf("ERR A client can only redirect to a single other client")
		default:
			args = args[1:]
			id, ok := number.ParseInt(args[0])
			if !ok {
				return nil, notAnInteger()
			}
			if mode.redirect = c.server.client(id); mode.redirect == nil {
				return nil, command.Errorf("ERR The client ID you want redirect to does not exist")
			}
		}
	}
	return mode, command.Reply{}
}

// joinPrefixes returns a client's prefixes with those added, or nil and the reason.
func joinPrefixes(old *trackingMode, added []string) ([]string, command.Reply) {
	if added == nil {
		return []string{""}, command.Reply{} // which covers any that it had
	}
	var existing []string
	if old != nil {
		existing = old.prefixes
	}
	all := slices.Concat(existing, added)
	slices.Sort(all)
	bytes := 0
	for i, prefix := range all {
		if i > 0 && strings.HasPrefix(prefix, all[i-1]) {
			first, second, kind := all[i-1], prefix, "another provided"
			if slices.Contains(existing, first) || slices.Index(added, second) < slices.Index(added, first) && !slices.Contains(existing, second) {
				first, second = second, first
			}
			if slices.Contains(existing, second) {
				kind = "an existing"
			}
			return nil, command.Errorf("ERR Prefix '%.128s' overlaps with %s prefix '%.128s'. Prefixes for a single client must not overlap.", first, kind, second)
		}
		bytes += entryBytes + len(prefix)
	}
	if bytes > maxSubscriptionBytes {
		return nil, command.Errorf("ERR too many prefixes: the limit is %d bytes, at %d each plus their length", maxSubscriptionBytes, entryBytes)
	}
	return all, command.Reply{}
}

func (c *conn) clientCaching(args []string) command.Reply {
	yes, no := strings.EqualFold(args[2], "YES"), strings.EqualFold(args[2], "NO")
	switch {
	case !c.tracks():
		return command.Errorf("ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled")
	case !yes && !no:
		return syntaxError()
	case yes && !c.tracking.optIn:
		return command.Errorf("ERR CLIENT CACHING YES is only valid when tracking is enabled in OPTIN mode.")
	case no && !c.tracking.optOut:
		return command.Errorf("ERR CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode.")
	}
	c.caching = true
	return command.OK()
}

// endCaching follows each command. CLIENT CACHING holds for the next one that is
// not CLIENT, or for a whole transaction.
func (c *conn) endCaching(name string) {
	if c.caching && !c.session.InTransaction() && !strings.EqualFold(name, "CLIENT") {
		c.caching = false
	}
}

// beforeQueueing sees a subcommand of CLIENT inside MULTI. It will run after the
// transaction's reads, which is too late to have them tracked.
func (c *conn) beforeQueueing(args []string) (refusal command.Reply, refused bool) {
	switch {
	case strings.EqualFold(args[1], "TRACKING") && strings.EqualFold(args[2], "ON"):
		return command.Errorf("ERR Command not allowed inside a transaction"), true
	case strings.EqualFold(args[1], "CACHING") && c.tracks() && c.tracking.optIn:
		c.clientCaching(args)
	}
	return refusal, false
}

func (c *conn) redirectID() int64 {
	switch {
	case !c.tracks():
		return -1
	case c.tracking.redirect == nil:
		return 0
	default:
		return c.tracking.redirect.id
	}
}

func (c *conn) clientGetRedir([]string) command.Reply { return command.Integer(c.redirectID()) }

func (c *conn) clientTrackingInfo([]string) command.Reply {
	flags, prefixes := command.Reply{Kind: command.KindSet}, command.Array()
	flag := func(name string, set bool) {
		if set {
			flags.Items = append(flags.Items, command.Bulk(name))
		}
	}
	flag("off", !c.tracks())
	if m := c.tracking; m != nil {
		flag("on", true)
		flag("bcast", m.broadcast)
		flag("optin", m.optIn)
		flag("caching-yes", m.optIn && c.caching)
		flag("optout", m.optOut)
		flag("caching-no", m.optOut && c.caching)
		flag("noloop", m.noLoop)
		flag("broken_redirect", m.redirect != nil && c.server.client(m.redirect.id) == nil)
		for _, prefix := range m.prefixes {
			prefixes.Items = append(prefixes.Items, command.Bulk(prefix))
		}
	}
	return command.Map(command.Bulk("flags"), flags, command.Bulk("redirect"), command.Integer(c.redirectID()), command.Bulk("prefixes"), prefixes)
}
