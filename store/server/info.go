package server

import (
	"net"
	"os"
	"runtime"
	"runtime/metrics"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/command"
)

// traffic counts what clients have sent and been sent. Each connection has its
// own, so that busy ones share no counter.
type traffic struct {
	commands, bytesIn, bytesOut atomic.Int64
}

func (t *traffic) add(other *traffic) {
	t.commands.Add(other.commands.Load())
	t.bytesIn.Add(other.bytesIn.Load())
	t.bytesOut.Add(other.bytesOut.Load())
}

// infoSections is what the server adds to INFO. The constant fields are those
// that clients and monitors ask for, and are true of any wilt.
func (s *Server) infoSections() []command.Section {
	constant := func(name string, fields ...store.Pair) command.Section {
		return command.Section{Name: name, Fields: func() []store.Pair { return fields }}
	}
	return []command.Section{
		constant("Server",
			word("redis_version", redisVersion),
			word("redis_mode", s.mode()),
			word("server_name", serverName),
			word("os", runtime.GOOS+" "+runtime.GOARCH),
			figure("arch_bits", strconv.IntSize),
			figure("process_id", os.Getpid()),
			word("run_id", s.id)),
		{Name: "Server", Fields: s.serverInfo},
		{Name: "Clients", Fields: s.clientsInfo},
		{Name: "Memory", Fields: s.memoryInfo},
		constant("Persistence", // A durable store's own fields replace these.
			figure("loading", 0),
			figure("rdb_bgsave_in_progress", 0),
			figure("aof_enabled", 0),
			figure("aof_rewrite_in_progress", 0)),
		{Name: "Stats", Fields: s.statsInfo},
		constant("Replication", word("role", "master"), figure("connected_slaves", 0), figure("master_repl_offset", 0)),
		{Name: "CPU", Fields: cpuInfo},
		constant("Cluster", figure("cluster_enabled", either(s.opts.Cluster, 1, 0))),
	}
}

func (s *Server) serverInfo() []store.Pair {
	uptime := int64(time.Since(s.started) / time.Second)
	return []store.Pair{
		figure("tcp_port", s.port()),
		figure("server_time_usec", s.store.Now().UnixMicro()),
		figure("uptime_in_seconds", uptime),
		figure("uptime_in_days", uptime/(24*60*60)),
	}
}

// port returns the highest TCP port that is being served, or 0.
func (s *Server) port() (port int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for listener := range s.listeners {
		if addr, ok := (*listener).Addr().(*net.TCPAddr); ok {
			port = max(port, addr.Port)
		}
	}
	return port
}

func (s *Server) clientsInfo() []store.Pair {
	tracking, _ := s.invalidator.counts()
	s.mu.Lock()
	defer s.mu.Unlock()
	return []store.Pair{
		figure("connected_clients", len(s.conns)-s.refusing),
		figure("maxclients", s.opts.MaxConns),
		figure("blocked_clients", 0),
		figure("tracking_clients", tracking),
	}
}

// memoryInfo takes for resident what the Go runtime has mapped and not given back.
func (s *Server) memoryInfo() []store.Pair {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return []store.Pair{
		figure("used_memory_rss", int64(samples[0].Value.Uint64()-samples[1].Value.Uint64())),
		figure("mem_clients_normal", s.budget.used.Load()),
	}
}

func (s *Server) statsInfo() []store.Pair {
	channels, patterns := s.hub.count(byName), s.hub.count(byPattern)
	_, prefixes := s.invalidator.counts()
	s.mu.Lock()
	defer s.mu.Unlock()
	var total traffic
	total.add(&s.departed)
	for _, c := range s.conns {
		total.add(&c.traffic)
	}
	return []store.Pair{
		figure("total_connections_received", s.accepted),
		figure("rejected_connections", s.rejected),
		figure("evicted_clients", s.evicted),
		figure("total_commands_processed", total.commands.Load()),
		figure("total_net_input_bytes", total.bytesIn.Load()),
		figure("total_net_output_bytes", total.bytesOut.Load()),
		figure("pubsub_channels", channels),
		figure("pubsub_patterns", patterns),
		figure("tracking_total_keys", s.invalidator.table.keys.Load()),
		figure("tracking_total_items", s.invalidator.table.readers.Load()),
		figure("tracking_total_prefixes", prefixes),
	}
}

func (s *Server) mode() string { return either(s.opts.Cluster, "cluster", "standalone") }

func either[T int | string](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

func word(name, value string) store.Pair { return store.Pair{Name: name, Value: value} }

func figure[N int | int64](name string, n N) store.Pair {
	return word(name, strconv.FormatInt(int64(n), 10))
}
