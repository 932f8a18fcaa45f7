package command

import "github.com/wilt/wilt/store/internal/seal"

// served is what package server's clients are to their sessions, and no other
// host's can be. Its methods may be called under the store's locks.
type served interface {
	// HoldReply takes a reply that must wait for the rest of its transaction, and
	// returns what stands for it in EXEC's.
	HoldReply(Reply, seal.Seal) Reply
}

func (s *Session[C]) hold(reply Reply) Reply {
	if s.served == nil {
		return reply
	}
	return s.served.HoldReply(reply, seal.Seal{})
}
