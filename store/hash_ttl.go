package store

import (
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/shard"
)

// absence says why a field that is not found is not.
func (c *call) absence() expiry.Result {
	if c.Resolve() {
		return expiry.NoField
	}
	return expiry.NoKey
}

func (c *call) expireField(field string, cond expiry.Cond) expiry.Result {
	var f shard.Field
	if c.Find(&f, field); !f.Found() {
		if c.deletes() {
			c.DeleteField(&f)
		}
		return c.absence()
	}
	result, until := c.judge(cond, f.Deadline)
	if result != expiry.NotMet {
		c.SetFieldDeadline(&f, until)
	}
	return result
}

func (c *call) fieldTTL(field string) expiry.TTL {
	var f shard.Field
	if c.Find(&f, field); !f.Found() {
		return expiry.TTLWithout(c.absence())
	}
	return c.ttl(f.Deadline)
}

// HExpire gives a field a new deadline if cond holds. It answers NoKey, NoField,
// NotMet, Updated, or Deleted if when is already due. [expiry.Never] counts as
// later than any deadline. A string gives [ErrWrongType].
//
// Redis: HEXPIRE, HPEXPIRE, HEXPIREAT, HPEXPIREAT.
func (o *ops) HExpire(key, field string, when expiry.When, cond expiry.Cond) (_ expiry.Result, err error) {
	if err := cond.Err(); err != nil {
		return expiry.NoKey, err
	}
	var c call
	defer o.commit(&c, &err)
	if err := o.write(&c, key, TypeHash, when, 0); err != nil {
		return expiry.NoKey, err
	}
	return c.expireField(field, cond), nil
}

// HMExpire is HExpire for each field, in order and in one step. NoKey means that
// there was no hash when the call began.
//
// Redis: HEXPIRE, HPEXPIRE, HEXPIREAT, HPEXPIREAT.
func (o *ops) HMExpire(key string, when expiry.When, cond expiry.Cond, fields ...string) (_ []expiry.Result, err error) {
	if err := cond.Err(); err != nil {
		return nil, err
	}
	var c call
	defer o.commit(&c, &err)
	if err := o.write(&c, key, TypeHash, when, 0); err != nil {
		return nil, err
	}
	results := make([]expiry.Result, len(fields))
	absent := c.absence()
	for i, field := range fields {
		results[i] = max(c.expireField(field, cond), absent)
	}
	return results, nil
}

// HTTL returns a field's own deadline, or that there is no key, no field or no
// deadline. A string gives [ErrWrongType].
//
// Redis: HTTL, HPTTL, HEXPIRETIME, HPEXPIRETIME.
func (o *ops) HTTL(key, field string) (expiry.TTL, error) {
	var c call
	if _, until, sight := o.glance(&c, key, field, true, false); sight == shard.Alive {
		return c.ttl(until), nil
	}
	defer c.unlock()
	if err := o.read(&c, key, TypeHash); err != nil {
		return expiry.TTL{}, err
	}
	return c.fieldTTL(field), nil
}

// HMTTL is HTTL for each field, in order and in one step.
//
// Redis: HTTL, HPTTL, HEXPIRETIME, HPEXPIRETIME.
func (o *ops) HMTTL(key string, fields ...string) ([]expiry.TTL, error) {
	var c call
	defer c.unlock()
	if err := o.read(&c, key, TypeHash); err != nil {
		return nil, err
	}
	ttls := make([]expiry.TTL, len(fields))
	for i, field := range fields {
		ttls[i] = c.fieldTTL(field)
	}
	return ttls, nil
}

// HPersist removes a field's deadline. It answers NoKey, NoField, NoDeadline or
// Updated. A string gives [ErrWrongType].
//
// Redis: HPERSIST.
func (o *ops) HPersist(key, field string) (expiry.Result, error) {
	result, err := o.HExpire(key, field, expiry.Never(), expiry.XX)
	return persisted(result), err
}

// HMPersist is HPersist for each field, in order and in one step.
//
// Redis: HPERSIST.
func (o *ops) HMPersist(key string, fields ...string) ([]expiry.Result, error) {
	results, err := o.HMExpire(key, expiry.Never(), expiry.XX, fields...)
	for i, result := range results {
		results[i] = persisted(result)
	}
	return results, err
}
