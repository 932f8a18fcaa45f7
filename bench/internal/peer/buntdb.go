package peer

import (
	"time"

	"github.com/tidwall/buntdb"
)

// bunt is in memory, with no file and no index. Its keys are strings, so key
// and field are joined; being of fixed width, they need no separator.
type bunt struct{ db *buntdb.DB }

func openBunt(c Config) (Peer, error) {
	db, err := buntdb.Open(":memory:")
	if err != nil || c.OnExpire == nil {
		return &bunt{db}, err
	}
	return &bunt{db}, db.SetConfig(buntdb.Config{OnExpiredSync: func(key, value string, tx *buntdb.Tx) error {
		_, _ = tx.Delete(key) // removes an expired item, yet reports it as not found
		c.OnExpire(value)
		return nil
	}})
}

func (b *bunt) Get(key, field string) (value string, hit bool) {
	err := b.db.View(func(tx *buntdb.Tx) (err error) {
		value, err = tx.Get(key + field)
		return err
	})
	return value, err == nil
}

func (b *bunt) Set(key, field, value string, ttl time.Duration) error {
	return b.db.Update(func(tx *buntdb.Tx) error {
		_, _, err := tx.Set(key+field, value, &buntdb.SetOptions{Expires: true, TTL: ttl})
		return err
	})
}

// Expire reads and writes, since only a write sets a TTL.
func (b *bunt) Expire(key, field string, ttl time.Duration) bool {
	name := key + field
	return b.db.Update(func(tx *buntdb.Tx) error {
		value, err := tx.Get(name)
		if err == nil {
			_, _, err = tx.Set(name, value, &buntdb.SetOptions{Expires: true, TTL: ttl})
		}
		return err
	}) == nil
}

func (b *bunt) Len() (n int) {
	_ = b.db.View(func(tx *buntdb.Tx) (err error) { // fails only once closed
		n, err = tx.Len()
		return err
	})
	return n
}

func (b *bunt) Close() { b.db.Close() }
