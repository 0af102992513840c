package wire

import (
	"cmp"
	"maps"
	"slices"

	"arrowdev/arena"
	"arrowdev/internal/columnar/contents"
	"arrowdev/internal/columnar/pack"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/foreign"
	"arrowdev/internal/telemetry"
)

// A memo's description has these words after the usual header.
const (
	wordMemos = headerWords + iota
	wordIncarnation
	memoHeaderWords
)

func halfOf(memo []byte, n int64) []byte {
	size := int64(len(memo) / 2)
	return memo[n&1*size:][:size]
}

// remember leaves as many definitions as fit for a reader that replaces this one.
func (k *known) remember(memo []byte) {
	if len(memo) == 0 {
		return
	}
	k.memos++
	half := halfOf(memo, k.memos)
	e := words{all: make([]int64, memoHeaderWords)}
	var plan pack.Plan
	plan.Reset(pack.DefaultAlignment)
	slab := func() int64 { return address.AlignUp(8*int64(len(e.all)), pack.DefaultAlignment) }

	remembered := map[int64]bool{}
	for _, id := range slices.Sorted(maps.Keys(k.layouts)) {
		if encoding := k.layouts[id].Encoding(); slab()+int64(len(encoding))+2*pack.DefaultAlignment <= int64(len(half)) {
			e.put(definesSchema, id)
			e.text(encoding)
			remembered[id] = true
		}
	}
	bySize := func(a, b int64) int {
		return cmp.Compare(k.dictionaries[a].values.Size(), k.dictionaries[b].values.Size())
	}
	for _, id := range slices.SortedFunc(maps.Keys(k.dictionaries), bySize) {
		d := k.dictionaries[id]
		// A node takes at most six words, and a data buffer two.
		description := 8 * int64(4+6*len(d.values.Contents().Nodes)+2*len(d.values.Contents().Spans))
		if !remembered[d.schema] || slab()+description+plan.Size()+d.values.Size()+2*pack.DefaultAlignment > int64(len(half)) {
			continue
		}
		if packed, err := plan.Add(contents.Reader{Data: d.values.Contents()}, nil); err == nil {
			e.put(definesDictionary, id, d.schema, d.k)
			e.nodes(&packed, nil)
			remembered[id] = true
		}
	}
	if slab()+plan.Size() > int64(len(half)) {
		return
	}
	head, stored := e.all, address.Recast[int64](half)
	head[wordCount], head[wordSlab], head[wordDefinitions] = int64(len(head)), slab(), int64(len(remembered))
	head[wordMemos], head[wordIncarnation] = k.memos, int64(k.incarnation)
	head[wordChecksum] = checksum(head)
	// The checksum does not cover the slab, so the half is invalid while that changes.
	stored[wordCount] = 0
	plan.Fill(address.Of(half) + uintptr(slab()))
	telemetry.HostCopy(plan.Written())
	copy(stored, head)
}

// recall starts from the newer whole half of a memo, if there is one.
func (k *known) recall(memo []byte, sink Sink) {
	k.start(0)
	if len(memo) == 0 || address.Recast[int64](halfOf(memo, 0))[wordCount]|address.Recast[int64](halfOf(memo, 1))[wordCount] == 0 {
		return
	}
	size := int64(len(memo))
	private, err := foreign.Malloc(size)
	if err != nil {
		return
	}
	defer foreign.Release(private)
	copy(address.Bytes(private, size), memo)

	in := incoming{known: k, sink: sink}
	var newest []byte
	for n := range int64(2) {
		half := halfOf(address.Bytes(private, size), n)
		words := address.Recast[int64](half)
		count := words[wordCount]
		if count >= memoHeaderWords && count <= int64(len(words)) && words[wordChecksum] == checksum(words[:count]) && words[wordMemos] > k.memos {
			k.memos, newest, in.words = words[wordMemos], half, words[:count]
		}
	}
	if newest == nil {
		return
	}
	header := in.words
	in.within = boundsOf([]arena.MappedExtent{{Extent: arena.Extent{Size: int64(len(newest))}, Address: address.Of(newest)}})
	k.incarnation = uint64(header[wordIncarnation])
	in.cursor = cursor{words: header[memoHeaderWords:], slab: header[wordSlab], data: address.Of(newest)}
	// What is damaged is left out, and the units that need it will say so.
	for range header[wordDefinitions] {
		if in.definition() != nil {
			return
		}
	}
}
