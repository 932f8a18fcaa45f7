package store

import (
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/engine"
)

// absence says why a field that is not found is not.
func absence(k *engine.Key) expiry.Result {
	if k.Exists() {
		return expiry.NoField
	}
	return expiry.NoKey
}

func expireField(k *engine.Key, field string, cond expiry.Cond) expiry.Result {
	f := k.Find(field)
	if !f.Found() {
		if k.Deletes() {
			k.DeleteField(&f)
		}
		return absence(k)
	}
	result, until := resultOfExpire(k, cond, f.Deadline)
	if result != expiry.NotMet {
		k.SetFieldDeadline(&f, until)
	}
	return result
}

func fieldTTL(k *engine.Key, field string) expiry.TTL {
	f := k.Find(field)
	if !f.Found() {
		return expiry.TTLWithout(absence(k))
	}
	return k.TTL(f.Deadline)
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
	k, err := o.caller.Write(key, engine.Hash, when, 0)
	if err != nil {
		return expiry.NoKey, err
	}
	defer k.Commit(&err)
	return expireField(k, field, cond), nil
}

// HMExpire is HExpire for each field, in order and in one step. NoKey means that
// there was no hash when the call began.
//
// Redis: HEXPIRE, HPEXPIRE, HEXPIREAT, HPEXPIREAT.
func (o *ops) HMExpire(key string, when expiry.When, cond expiry.Cond, fields ...string) (_ []expiry.Result, err error) {
	if err := cond.Err(); err != nil {
		return nil, err
	}
	k, err := o.caller.Write(key, engine.Hash, when, 0)
	if err != nil {
		return nil, err
	}
	defer k.Commit(&err)
	results := make([]expiry.Result, len(fields))
	absent := absence(k)
	for i, field := range fields {
		results[i] = max(expireField(k, field, cond), absent)
	}
	return results, nil
}

// HTTL returns a field's own deadline, or that there is no key, no field or no
// deadline. A string gives [ErrWrongType].
//
// Redis: HTTL, HPTTL, HEXPIRETIME, HPEXPIRETIME.
func (o *ops) HTTL(key, field string) (expiry.TTL, error) {
	k, err := o.caller.Read(key, engine.Hash)
	if err != nil {
		return expiry.TTL{}, err
	}
	defer k.Release()
	return fieldTTL(k, field), nil
}

// HMTTL is HTTL for each field, in order and in one step.
//
// Redis: HTTL, HPTTL, HEXPIRETIME, HPEXPIRETIME.
func (o *ops) HMTTL(key string, fields ...string) ([]expiry.TTL, error) {
	k, err := o.caller.Read(key, engine.Hash)
	if err != nil {
		return nil, err
	}
	defer k.Release()
	ttls := make([]expiry.TTL, len(fields))
	for i, field := range fields {
		ttls[i] = fieldTTL(k, field)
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
