package command

import (
	"errors"

	"github.com/wilt/wilt/store"
)

// These take the results of a store's method as they are, and make a handler's.

func count(n int, err error) (Reply, error) { return Integer(int64(n)), err }

func flag(yes bool, err error) (Reply, error) {
	if yes {
		return Integer(1), err
	}
	return Integer(0), err
}

func value(text string, err error) (Reply, error) {
	return bulkIf(text, err == nil), unlessNotFound(err)
}

func texts(all []string, err error) (Reply, error) { return arrayOf(all, Bulk), err }

func items(all []store.Item, err error) (Reply, error) {
	return arrayOf(all, func(item store.Item) Reply { return bulkIf(item.Value, item.Found()) }), err
}

func bulkIf(text string, exists bool) Reply {
	if !exists {
		return Reply{}
	}
	return Bulk(text)
}

func arrayOf[T any](values []T, reply func(T) Reply) Reply {
	items := make([]Reply, len(values))
	for i, value := range values {
		items[i] = reply(value)
	}
	return Array(items...)
}

func unlessNotFound(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}
