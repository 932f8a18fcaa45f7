package command

import (
	"strings"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/engine"
)

func getrange(db database, args []string) (Reply, error) {
	first, err := parseInt(args[2])
	if err != nil {
		return Reply{}, err
	}
	last, err := parseInt(args[3])
	if err != nil {
		return Reply{}, err
	}
	text, err := db.Get(args[1])
	if first < 0 && first > last {
		return Bulk(""), unlessNotFound(err)
	}
	length := int64(len(text))
	fromStart := func(index int64) int64 {
		if index < 0 {
			return max(length+index, 0)
		}
		return index
	}
	end := min(fromStart(last), length-1) + 1
	return Bulk(text[min(fromStart(first), end):end]), unlessNotFound(err)
}

// setrange copies the string, since readers may still hold the old one.
func setrange(db database, args []string) (Reply, error) {
	key, patch := args[1], args[3]
	offset, err := parseInt(args[2])
	if err != nil {
		return Reply{}, err
	}
	if offset < 0 {
		return Reply{}, refusal("ERR offset is out of range")
	}
	return atomically(db, key, func(db database) (Reply, error) {
		old, err := peek(db, key)
		switch maxBytes := engine.Of(db).Options.MaxBytes; {
		case err != nil || patch == "":
			return count(len(old), err)
		case offset > int64(store.MaxStringBytes-len(patch)):
			return Reply{}, store.ErrTooLarge
		case maxBytes > 0 && offset > maxBytes: // before it is built
			return Reply{}, store.ErrFull
		}
		start, end := int(offset), int(offset)+len(patch)
		text := old[:min(start, len(old))] + strings.Repeat("\x00", max(start-len(old), 0)) + patch + old[min(end, len(old)):]
		return count(len(text), db.Set(key, text, expiry.Keep()))
	})
}

// peek is Get that counts as no use. A missing key is empty.
func peek(db database, key string) (string, error) {
	k, err := engine.Of(db).Read(key, engine.String)
	if err != nil {
		return "", err
	}
	defer k.Release()
	if !k.IsString() {
		return "", nil
	}
	return k.Value(), nil
}
