package command

import "strconv"

var connectionRows = []row{
	{"PING", -1, reads, noKeys, ping, "[message]", "Answers PONG, or the message."},
	{"ECHO", 2, reads, noKeys, echo, "message", "Answers the message."},
	{"TIME", 1, reads, noKeys, now, "", "Answers the store's clock, in Unix seconds and microseconds."},
}

func ping(db database, args []string) (Reply, error) {
	switch len(args) {
	case 1:
		return Status("PONG"), nil
	case 2:
		return echo(db, args)
	default:
		return Reply{}, errArity
	}
}

func echo(_ database, args []string) (Reply, error) { return Bulk(args[1]), nil }

func now(db database, _ []string) (Reply, error) {
	t := db.Now()
	return Array(Bulk(strconv.FormatInt(t.Unix(), 10)), Bulk(strconv.Itoa(t.Nanosecond()/1000))), nil
}
