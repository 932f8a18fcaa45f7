package server

import (
	"fmt"

	"github.com/wilt/wilt/store/command"
)

var standaloneRows = group("cluster",
	row("CLUSTER", -2, command.Queued, noCluster, "subcommand [argument ...]", "Says that this is no cluster."),
	row("READONLY", 1, command.Queued, noCluster, "", "Says that this is no cluster."),
	row("READWRITE", 1, command.Queued, noCluster, "", "Says that this is no cluster."),
	row("ASKING", 1, command.Queued, noCluster, "", "Says that this is no cluster."))

var clusterRows = group("cluster",
	row("CLUSTER", -2, command.Queued, clusterFamily.run, "subcommand [argument ...]", "Describes the cluster, whose one node has every slot."),
	row("READONLY", 1, command.Queued, acknowledge, "", "Does nothing, as there is no replica."),
	row("READWRITE", 1, command.Queued, acknowledge, "", "Does nothing, as there is no replica."),
	row("ASKING", 1, command.Queued, acknowledge, "", "Does nothing, as no slot ever moves."))

var clusterFamily = family{
	{"INFO", 2, (*conn).clusterInfo, ""},
	{"KEYSLOT", 3, (*conn).clusterKeySlot, "key"},
	{"MYID", 2, (*conn).clusterMyID, ""},
	{"NODES", 2, (*conn).clusterNodes, ""},
	{"SHARDS", 2, (*conn).clusterShards, ""},
	{"SLOTS", 2, (*conn).clusterSlots, ""},
}

func noCluster(*conn, []string) command.Reply {
	return command.Errorf("ERR This instance has cluster support disabled")
}

func acknowledge(*conn, []string) command.Reply { return command.OK() }

// endpoint is the node's address as this client reached it, since a listener's own
// may be 0.0.0.0. It is empty on a Unix socket.
func (c *conn) endpoint() (ip string, port int64) {
	if addr := ipOf(c.socket.LocalAddr()); addr.IsValid() {
		return addr.Addr().String(), int64(addr.Port())
	}
	return "", 0
}

func (*conn) clusterInfo([]string) command.Reply {
	return command.Reply{Kind: command.KindVerbatim, Text: fmt.Sprintf("cluster_state:ok\r\n"+
		"cluster_slots_assigned:%d\r\ncluster_slots_ok:%[1]d\r\ncluster_slots_pfail:0\r\ncluster_slots_fail:0\r\n"+
		"cluster_known_nodes:1\r\ncluster_size:1\r\ncluster_current_epoch:0\r\ncluster_my_epoch:0\r\n"+
		"cluster_stats_messages_sent:0\r\ncluster_stats_messages_received:0\r\n", slotCount)}
}

func (*conn) clusterKeySlot(args []string) command.Reply {
	return command.Integer(int64(slotOf(args[2])))
}

func (c *conn) clusterMyID([]string) command.Reply { return command.Bulk(c.server.id) }

// clusterNodes gives 0 as the port of the cluster's bus, as there is none.
func (c *conn) clusterNodes([]string) command.Reply {
	ip, port := c.endpoint()
	return command.Reply{Kind: command.KindVerbatim,
		Text: fmt.Sprintf("%s %s:%d@0 myself,master - 0 0 0 connected 0-%d\n", c.server.id, ip, port, slotCount-1)}
}

func (c *conn) clusterShards([]string) command.Reply {
	ip, port := c.endpoint()
	node := command.Map(
		command.Bulk("id"), command.Bulk(c.server.id),
		command.Bulk("port"), command.Integer(port),
		command.Bulk("ip"), command.Bulk(ip),
		command.Bulk("endpoint"), command.Bulk(ip),
		command.Bulk("role"), command.Bulk("master"),
		command.Bulk("replication-offset"), command.Integer(0),
		command.Bulk("health"), command.Bulk("online"))
	return command.Array(command.Map(
		command.Bulk("slots"), command.Array(command.Integer(0), command.Integer(slotCount-1)),
		command.Bulk("nodes"), command.Array(node)))
}

func (c *conn) clusterSlots([]string) command.Reply {
	ip, port := c.endpoint()
	node := command.Array(command.Bulk(ip), command.Integer(port), command.Bulk(c.server.id), command.Map())
	return command.Array(command.Array(command.Integer(0), command.Integer(slotCount-1), node))
}
