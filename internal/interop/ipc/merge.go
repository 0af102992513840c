package ipc

import (
	"encoding/binary"
	"math/rand/v2"
	"sort"

	"github.com/zeebo/xxh3"

	"arrowdev/abi"
	"arrowdev/internal/columnar/contents"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/address"
)

// bytesPerMergedValue is about what merged keeps on the Go heap, which cannot refuse.
const bytesPerMergedValue = 128

// merged is the one dictionary that the file form allows a field: every value
// of the dictionaries so far, in order of first appearance.
type merged struct {
	*growing
	ordered bool

	hasher *xxh3.Hasher
	// hashes stand for the values, and placeOf finds the first that has one.
	hashes  []xxh3.Uint128
	placeOf map[xxh3.Uint128]int64
	// places says where each value of the latest dictionary is, and moved that
	// some are not where that dictionary has them.
	places []int64
	moved  bool
}

func newMerged(l *layout.Layout, ordered bool) *merged {
	return &merged{growing: newGrowing(l), ordered: ordered, hasher: xxh3.NewSeed(rand.Uint64()), placeOf: map[xxh3.Uint128]int64{}}
}

// include takes the values of a new dictionary from row kept on. Those before are the latest one's.
func (m *merged) include(values *packed, kept int64) error {
	rows := values.Nodes[0].Length
	if err := validateValues(&values.Data); err != nil {
		return err
	}
	if size := min(rows, layout.MaxBytes/bytesPerMergedValue) * bytesPerMergedValue; size > uncheckedBytes {
		if err := checkRoom(size); err != nil {
			return err
		}
	}
	m.places, m.moved = m.places[:kept], m.moved && kept > 0
	// The rows from fresh to the current one are new, and are added together.
	fresh := int64(0)
	for row := range rows {
		m.hasher.Reset()
		hashValue(m.hasher, &values.Data, 0, row)
		place, isNew := m.place(m.hasher.Sum128())
		if m.ordered && len(m.places) > 0 && place < m.places[len(m.places)-1] {
			return abi.Errorf(abi.StatusUnsupported,
				"it is ordered, and the file form's one dictionary cannot keep both its order and an earlier batch's; give the batches one dictionary, or write the stream form")
		}
		m.places, m.moved = append(m.places, place), m.moved || place != kept+row
		if !isNew {
			if err := m.addRows(values, fresh, row); err != nil {
				return err
			}
			fresh = row + 1
		}
	}
	return m.addRows(values, fresh, rows)
}

// place finds the next value its place. A dictionary that only grows keeps its
// indices, and so any value that it repeats.
func (m *merged) place(hash xxh3.Uint128) (place int64, isNew bool) {
	own, end := int64(len(m.places)), int64(len(m.hashes))
	first, seen := m.placeOf[hash]
	switch {
	case own < end && m.hashes[own] == hash:
		return own, false
	case !seen:
		m.placeOf[hash] = end
	case m.moved || own != end:
		return first, false
	}
	m.hashes = append(m.hashes, hash)
	return end, true
}

func (m *merged) addRows(values *packed, from, to int64) error {
	if from == to {
		return nil
	}
	rows, err := values.Slice(from, to-from)
	if err != nil {
		return err
	}
	return m.add(&rows)
}

// renumber points node i's indices, which are into the latest dictionary, at the merged one.
func (m *merged) renumber(rows *packed, i int) error {
	f, n := &rows.Layout.Fields[i], &rows.Nodes[i]
	if !m.moved || n.Length == 0 {
		return nil
	}
	bytes, err := rows.memory.allocate(n.Length*f.Width, true)
	if err != nil {
		return err
	}
	for row, index := range indicesOf(&rows.Data, i) {
		if index < 0 || index >= int64(len(m.places)) {
			return invalid("it has %d values, but row %d has index %d", len(m.places), row, index)
		} else if m.places[index] > largest(f.Width, f.Signed) {
			return abi.Errorf(abi.StatusUnsupported,
				"the batches have %d values between them, too many for its %d-bit indices; use wider ones, or write the stream form", len(m.hashes), 8*f.Width)
		}
		setInteger(contents.Integers{Bytes: bytes, Width: f.Width}, row, m.places[index])
	}
	n.Buffers[1] = address.Of(bytes)
	return nil
}

// hashValue feeds h a row of packed, valid data, in a spelling that no other
// value has. Floats go by their bits.
func hashValue(h *xxh3.Hasher, d *layout.Data, i int, row int64) {
	f := &d.Layout.Fields[i]
	number := func(n int64) {
		var word [8]byte
		binary.LittleEndian.PutUint64(word[:], uint64(n))
		_, _ = h.Write(word[:]) // A hash takes all that it is given.
	}
	bytes := func(value []byte) {
		number(int64(len(value)))
		_, _ = h.Write(value)
	}
	items := func(from, n int64) {
		number(n)
		for k := int64(0); k < n && d.Layout.Fields[i+1].Kind != layout.Null; k++ {
			hashValue(h, d, i+1, from+k)
		}
	}
	// Every valid value starts with a number that is not negative.
	if !validityOf(d, i).At(row) {
		number(-1)
		return
	}
	switch f.Kind {
	case layout.Bool:
		number(int64(bufferOf(d, i, 1)[row/8] >> (row % 8) & 1))
	case layout.Fixed:
		bytes(integersOf(d, i, 1).Run(row, 1))
	case layout.Binary:
		offsets := integersOf(d, i, 1)
		bytes(bufferOf(d, i, 2)[offsets.At(row):offsets.At(row+1)])
	case layout.View:
		inline := integersOf(d, i, 1).Run(row, 1)
		if view := address.Recast[layout.ViewHeader](inline)[0]; view.Length > layout.InlineSize {
			bytes(address.Bytes(d.SpansOf(i)[view.Buffer].Address+uintptr(view.Offset), int64(view.Length)))
		} else {
			bytes(inline[4:][:view.Length])
		}
	case layout.List:
		offsets := integersOf(d, i, 1)
		items(offsets.At(row), offsets.At(row+1)-offsets.At(row))
	case layout.ListView:
		items(integersOf(d, i, 1).At(row), integersOf(d, i, 2).At(row))
	case layout.FixedList:
		items(row*f.Width, f.Width)
	case layout.Struct:
		number(0)
		for _, child := range f.Children {
			hashValue(h, d, child, row)
		}
	case layout.SparseUnion, layout.DenseUnion:
		id := bufferOf(d, i, 0)[row]
		number(int64(id))
		if f.Kind == layout.DenseUnion {
			row = integersOf(d, i, 1).At(row)
		}
		hashValue(h, d, f.Children[f.ChildOf[id]], row)
	case layout.RunEnd:
		ends := integersOf(d, i+1, 1)
		run := sort.Search(int(d.Nodes[i+1].Length), func(run int) bool { return ends.At(int64(run)) > row })
		hashValue(h, d, f.Children[1], int64(run))
	}
}
