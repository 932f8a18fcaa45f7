package main

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"os/exec"
	"regexp"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/wilt/wilt/store/remote"
)

type server struct {
	client *redis.Client
	store  *remote.Store
	stop   func()
}

// start runs a server with its defaults, but for persistence, which is off.
func start(ctx context.Context, program string, clients int) (*server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	addr := listener.Addr().(*net.TCPAddr)
	_ = listener.Close()
	cmd := exec.CommandContext(ctx, program, "--bind", "127.0.0.1", "--port", strconv.Itoa(addr.Port), "--save", "", "--enable-debug-command", "local")
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	srv := &server{client: redis.NewClient(&redis.Options{Addr: addr.String(), PoolSize: clients, ReadTimeout: -1})}
	srv.stop = func() { _, _, _ = srv.client.Close(), cmd.Process.Kill(), cmd.Wait() }
	var last string
	for log := bufio.NewScanner(output); log.Scan(); {
		if last = log.Text(); strings.Contains(last, "Ready to accept") {
			srv.store, err = remote.New(srv.client)
			return srv, err
		}
	}
	srv.stop()
	return nil, fmt.Errorf("did not start: %s", last)
}

func (srv *server) do(ctx context.Context, command ...any) error {
	if err := srv.client.Do(ctx, command...).Err(); err != redis.Nil { //nolint:errorlint // it is never wrapped
		return err
	}
	return nil
}

// usage is microseconds of a server: its process's CPU, and the time that passed
// inside the commands that clients sent.
type usage struct{ cpu, inside float64 }

var (
	cpuSeconds   = regexp.MustCompile(`used_cpu_(?:sys|user):([\d.]+)`)
	commandMicro = regexp.MustCompile(`cmdstat_\w+:calls=\d+,usec=(\d+)`)
	scriptMicro  = regexp.MustCompile(`cmdstat_eval\w*:calls=\d+,usec=(\d+)`)
)

// spend returns what work costs the server.
func (srv *server) spend(ctx context.Context, work func() error) (usage, error) {
	before, err := srv.client.Info(ctx, "cpu").Result()
	if err != nil {
		return usage{}, err
	}
	if err := srv.client.ConfigResetStat(ctx).Err(); err != nil {
		return usage{}, err
	}
	workErr := work()
	after, err := srv.client.Info(ctx, "cpu", "commandstats").Result()
	if err != nil {
		return usage{}, err
	}
	inside := sum(scriptMicro, after) // which has that of the commands that scripts call
	if inside == 0 {
		inside = sum(commandMicro, after)
	}
	return usage{(sum(cpuSeconds, after) - sum(cpuSeconds, before)) * 1e6, inside}, workErr
}

func sum(figure *regexp.Regexp, info string) (total float64) {
	for _, match := range figure.FindAllStringSubmatch(info, -1) {
		n, _ := strconv.ParseFloat(match[1], 64) // the patterns match only numbers
		total += n
	}
	return total
}
