package server

import (
	"reflect"
	"strings"

	"github.com/wilt/wilt/store/command"
	"github.com/wilt/wilt/store/server/internal/resp"
)

// A transaction makes all its replies before the first can be sent, and an item
// of a Reply takes several times the memory of a short text. So a long list is
// packed while it waits:
//
//	Kind   its own, with packed set
//	Int    how many items it has
//	Text   for each item, a byte of length and its text; or the byte apart
//	Items  the items that are apart: long texts, which are not copied, and other kinds
const (
	packed command.Kind = 1 << 7
	apart               = 0xff
	// manyItems is the length from which a list is worth packing, or counting.
	manyItems = 16
)

var itemBytes = int(reflect.TypeFor[command.Reply]().Size())

// isShort reports whether a copy of the item is smaller than the item.
func isShort(item *command.Reply) bool {
	return item.Kind == command.KindBulk && len(item.Text) < itemBytes
}

// pack returns r in less memory, for the encoder alone to read.
func pack(r command.Reply) command.Reply {
	if len(r.Items) == 0 || len(r.Items) < manyItems && len(r.Items[len(r.Items)-1].Items) == 0 {
		return r // neither a long list, nor a scan's reply that ends in one
	}
	size, others := len(r.Items), 0
	for i := range r.Items {
		if item := &r.Items[i]; isShort(item) {
			size += len(item.Text)
		} else {
			others++
		}
	}
	var text strings.Builder
	text.Grow(size)
	rest := make([]command.Reply, 0, others)
	for i := range r.Items {
		if item := &r.Items[i]; isShort(item) {
			text.WriteByte(byte(len(item.Text)))
			text.WriteString(item.Text)
		} else {
			text.WriteByte(apart)
			rest = append(rest, pack(*item))
		}
	}
	return command.Reply{Kind: r.Kind | packed, Int: int64(len(r.Items)), Text: text.String(), Items: rest}
}

// unpack writes a packed reply.
func (e *encoder) unpack(r *command.Reply) {
	kind, text, rest := r.Kind&^packed, r.Text, r.Items
	for i := range e.open(kind, int(r.Int)) {
		e.beforeItem(kind, i)
		if length := int(text[0]); length == apart {
			e.reply(&rest[0])
			text, rest = text[1:], rest[1:]
		} else {
			e.Blob(resp.Bulk, text[1:1+length])
			text = text[1+length:]
		}
	}
}

// weigh returns the memory of r's items, and the length of all its texts.
func weigh(r *command.Reply) (items, texts int64) {
	items, texts = int64(len(r.Items))*int64(itemBytes), int64(len(r.Text))
	for i := range r.Items {
		moreItems, moreTexts := weigh(&r.Items[i])
		items, texts = items+moreItems, texts+moreTexts
	}
	return items, texts
}

// weight is what a reply counts for while its transaction goes on. Its texts
// count too, since a later command may leave them no other owner.
func weight(r *command.Reply) int64 {
	items, texts := weigh(r)
	return items + texts
}

// HoldReply takes the reply of a data command in a transaction, under the
// store's locks, and returns what stands for it in EXEC's reply.
func (c *conn) HoldReply(reply command.Reply) command.Reply {
	if c.cut.Load() {
		return command.Reply{} // the transaction goes on, but nobody will read this
	}
	reply = pack(reply)
	c.hold(weight(&reply))
	return reply
}

func (c *conn) hold(bytes int64) {
	if bytes > 0 {
		c.held += bytes
		c.account.add(bytes)
		c.server.shed()
	}
}

func (c *conn) letGo(bytes int64) {
	if bytes = min(bytes, c.held); bytes > 0 {
		c.held -= bytes
		c.account.add(-bytes)
	}
}

// answer encodes a reply, which counts against the budget for as long as that
// takes: a slow client makes it wait.
func (c *conn) answer(reply *command.Reply) {
	switch {
	case c.held > 0 && reply.Kind == command.KindArray: // of EXEC, and made for this client alone
		for i := range c.encoder.open(reply.Kind, len(reply.Items)) {
			c.encoder.reply(&reply.Items[i])
			c.letGo(weight(&reply.Items[i]))
			reply.Items[i] = command.Reply{}
		}
	case reply.Kind != command.KindNoReply:
		if len(reply.Items) > 0 {
			if items, _ := weigh(reply); items > chunkBytes { // the texts are the store's
				c.hold(items)
			}
		}
		c.encoder.reply(reply)
	}
	c.letGo(c.held)
}
