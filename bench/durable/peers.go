package main

import (
	"context"
	"encoding/binary"
	"path/filepath"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/tidwall/buntdb"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/durable"
)

const (
	wilt       = "wilt"
	pebbleName = "pebble"
	buntName   = "buntdb"
	redisName  = "Redis"

	value = "0123456789abcdef"
	ttl   = time.Hour
)

// writer is a peer, opened in one of the two modes.
type writer struct {
	set   func(key string) error
	close func() error
}

func openWriter(ctx context.Context, peer, dir string, always bool) (writer, error) {
	return map[string]func(context.Context, string, bool) (writer, error){
		wilt: openWilt, pebbleName: openPebble, buntName: openBunt, redisName: openRedis,
	}[peer](ctx, dir, always)
}

func either[T any](always bool, ifAlways, otherwise T) T {
	if always {
		return ifAlways
	}
	return otherwise
}

func openWilt(_ context.Context, dir string, always bool) (writer, error) {
	s, err := durable.Open(dir, durable.Options{Sync: either(always, durable.SyncAlways, durable.SyncEverySecond)})
	if err != nil {
		return writer{}, err
	}
	return writer{func(key string) error { return s.Set(key, value, expiry.After(ttl)) }, s.Close}, nil
}

// openPebble keeps a deadline before the value, as pebble has none of its own.
// Unsynced, it can lose writes to kill -9.
func openPebble(_ context.Context, dir string, always bool) (writer, error) {
	db, err := pebble.Open(dir, &pebble.Options{Logger: quiet{pebble.DefaultLogger}})
	if err != nil {
		return writer{}, err
	}
	mode := either(always, pebble.Sync, pebble.NoSync)
	return writer{func(key string) error {
		entry := binary.BigEndian.AppendUint64(make([]byte, 0, 64), uint64(time.Now().Add(ttl).UnixMilli()))
		entry = append(append(entry, value...), key...)
		return db.Set(entry[8+len(value):], entry[:8+len(value)], mode)
	}, db.Close}, nil
}

type quiet struct{ pebble.Logger }

func (quiet) Infof(string, ...any) {}

func openBunt(_ context.Context, dir string, always bool) (writer, error) {
	db, err := buntdb.Open(filepath.Join(dir, "db"))
	if err != nil {
		return writer{}, err
	}
	var config buntdb.Config
	if err = db.ReadConfig(&config); err == nil {
		config.SyncPolicy = either[buntdb.SyncPolicy](always, buntdb.Always, buntdb.EverySecond)
		err = db.SetConfig(config)
	}
	return writer{func(key string) error {
		return db.Update(func(tx *buntdb.Tx) error {
			_, _, err := tx.Set(key, value, &buntdb.SetOptions{Expires: true, TTL: ttl})
			return err
		})
	}, db.Close}, err
}

func openRedis(ctx context.Context, dir string, always bool) (writer, error) {
	r, err := startRedis(ctx, dir, "--appendfsync", either(always, "always", "everysec"))
	if err != nil {
		return writer{}, err
	}
	return writer{func(key string) error { return r.Set(ctx, key, value, ttl).Err() }, r.stop}, nil
}
