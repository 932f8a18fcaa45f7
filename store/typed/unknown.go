package typed

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"strings"
)

// A stored value may have fields that T lacks, as when a newer program wrote it.
// They show as the difference between three JSON texts: stored is what was read,
// known is that after a trip through T, and next is what is to be written.

// keepUnknown returns next with the fields of stored that known lacks.
func keepUnknown(stored, known, next string) (string, error) {
	var trees [3]any
	for i, encoded := range []string{stored, known, next} {
		if !json.Valid([]byte(encoded)) {
			return next, nil // it is another codec's
		}
		decoder := json.NewDecoder(strings.NewReader(encoded))
		decoder.UseNumber()
		if err := decoder.Decode(&trees[i]); err != nil {
			return "", err
		}
	}
	merged, lost := merge(trees[0], trees[1], trees[2])
	if lost != nil {
		return "", lost
	}
	if reflect.DeepEqual(merged, trees[2]) {
		return next, nil
	}
	return text(merged), nil
}

func merge(stored, known, next any) (any, *loss) {
	switch next := next.(type) {
	case map[string]any:
		stored, _ := stored.(map[string]any)
		known, _ := known.(map[string]any)
		return mergeObjects(stored, known, next)
	case []any:
		stored, _ := stored.([]any)
		known, _ := known.([]any)
		return mergeArrays(stored, known, next)
	case json.Number:
		if _, ok := stored.(json.Number); ok && known == next {
			return stored, nil // which may have more digits than T holds
		}
	}
	return next, nil
}

func mergeObjects(stored, known, next map[string]any) (any, *loss) {
	stored = respell(stored, known, next)
	merged := make(map[string]any, len(next))
	for name, value := range stored {
		if _, ok := known[name]; !ok {
			merged[name] = value
		}
	}
	for name, value := range next {
		var lost *loss
		if merged[name], lost = merge(stored[name], known[name], value); lost != nil {
			return nil, lost.under("." + name)
		}
	}
	return merged, nil
}

// respell gives the members of stored the names that T has for them, since
// decoding ignores their case.
func respell(stored, known, next map[string]any) map[string]any {
	spellings := map[string]string{}
	for _, object := range []map[string]any{next, known} {
		for name := range object {
			if _, ok := stored[name]; !ok {
				spellings[strings.ToLower(name)] = name
			}
		}
	}
	respelled := maps.Clone(stored)
	for name, value := range stored {
		if _, ok := known[name]; !ok {
			if spelling, ok := spellings[strings.ToLower(name)]; ok {
				delete(respelled, name)
				respelled[spelling] = value
			}
		}
	}
	return respelled
}

// mergeArrays follows elements that are unchanged, wherever they have moved. A changed
// one cannot be told from a new one, so its unknown fields would have no place.
func mergeArrays(stored, known, next []any) (any, *loss) {
	if len(stored) != len(known) {
		return next, lossIf(len(stored) > len(known), "has more elements than this program's type holds")
	}
	unused := map[string][]int{}
	for i, element := range known {
		key := text(element)
		unused[key] = append(unused[key], i)
	}
	merged, used, anyNew := make([]any, len(next)), map[string]bool{}, false
	for i, element := range next {
		key := text(element)
		if from := unused[key]; len(from) > 0 {
			var lost *loss
			if merged[i], lost = merge(stored[from[0]], known[from[0]], element); lost != nil {
				return nil, lost.under(fmt.Sprintf("[%d]", i))
			}
			unused[key], used[key] = from[1:], true
		} else {
			merged[i], anyNew = element, true
		}
	}
	for key, left := range unused {
		for _, i := range left {
			if !anyNew && !used[key] {
				break // these have been removed
			}
			if whole, _ := merge(stored[i], known[i], known[i]); !reflect.DeepEqual(whole, known[i]) {
				return nil, &loss{fmt.Sprintf("[%d]", i), "has changed, and holds fields that this program's type lacks"}
			}
		}
	}
	return merged, nil
}

// text encodes a tree that was decoded, which cannot fail.
func text(tree any) string {
	encoded, _ := json.Marshal(tree)
	return string(encoded)
}
