package main

import (
	"math"
	"strings"
	"time"

	"github.com/wilt/wilt/store/command"
)

func (in *instance) advance(_ struct{}, args []string) command.Reply {
	d, ok := parseSpan(args[1])
	switch {
	case in.mock == nil:
		return command.Errorf("ERR ADVANCE needs a mock clock: start wilt with --clock mock")
	case in.persists() && in.hadData:
		return command.Errorf("ERR ADVANCE would expire stored data for good; to see what would expire, start wilt with --read-only")
	case !ok:
		return command.Errorf("ERR ADVANCE takes a duration such as 250ms, 90s, 1h30m or 7d, from 0 to 106751d")
	}
	in.mock.Add(d)
	if in.persists() {
		in.store.Sweep() // The next run starts at the present again, where what is now due would be alive.
	}
	return command.OK()
}

// parseSpan reads a duration that is not negative, and may begin with days of 24 hours.
func parseSpan(text string) (time.Duration, bool) {
	text = strings.ToLower(text)
	days, rest, hasDays := strings.Cut(text, "d")
	if !hasDays {
		d, err := time.ParseDuration(text)
		return d, err == nil && d >= 0
	}
	hours, err := time.ParseDuration(days + "h")
	d, restErr := time.ParseDuration("0s" + rest)
	return 24*hours + d, err == nil && restErr == nil && strings.Trim(days, "0123456789.") == "" && hours <= (math.MaxInt64-d)/24
}
