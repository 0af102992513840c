package wire

import "arrowdev/internal/columnar/layout"

// known is what one writer of a lane has defined for the reader.
type known struct {
	incarnation  uint64
	layouts      map[int64]*layout.Layout
	dictionaries map[int64]knownDictionary
	// memos counts the memos written for the lane, by any reader.
	memos int64
	// latest saves parsing a schema again that every unit defines.
	latest *layout.Layout
}

type knownDictionary struct {
	values Values
	// It is dictionary k of a schema.
	schema, k int64
}

func (k *known) start(incarnation uint64) {
	k.clear()
	k.incarnation, k.layouts, k.dictionaries = incarnation, map[int64]*layout.Layout{}, map[int64]knownDictionary{}
}

func (k *known) forget(id int64) {
	if values := k.dictionaries[id].values; values != nil {
		values.Release()
	}
	delete(k.dictionaries, id)
	delete(k.layouts, id)
}

func (k *known) clear() {
	for id := range k.dictionaries {
		k.forget(id)
	}
	k.layouts, k.latest = nil, nil
}
