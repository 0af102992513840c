package ipc

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"arrowdev/internal/array"
	"arrowdev/internal/columnar/contents"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/columnar/validate"
	"arrowdev/internal/interop/arrowgo"
)

// dictionary is the current value of one dictionary id. It stays where it is
// until a message changes it, so that its addresses identify it.
type dictionary struct {
	// field is the index of its values in the layout.
	field   int
	decoder *decoder
	values  arrow.ArrayData
	memory  *heap
}

// dictionaries are those of one input.
type dictionaries struct {
	*schema
	byID map[int64]*dictionary
	// shared is by field, for those outside any dictionary.
	shared map[int]snapshot
}

// snapshot is a validated dictionary as batches share it, so that it crosses
// to an arena or a device once.
type snapshot struct {
	values  *array.Array
	sources []*heap
}

func newDictionaries(s *schema) (dictionaries, error) {
	all := dictionaries{schema: s, byID: map[int64]*dictionary{}, shared: map[int]snapshot{}}
	for i, id := range s.ids {
		if first, shared := all.byID[id]; !shared {
			all.byID[id] = &dictionary{field: i + 1}
		} else if !s.layout.Subtree(first.field).Equal(s.layout.Subtree(i + 1)) {
			return all, s.layout.Errorf(i, "it shares dictionary %d with a field of another type", id)
		}
	}
	return all, nil
}

// below finds the dictionaries of an array whose root is field base. One that
// has not come yet is empty, which suits a column of nulls.
func (all dictionaries) below(base int) arrowgo.Dictionaries {
	return func(i int, _ arrow.ArrayData) arrow.ArrayData { return all.byID[all.ids[base+i]].values }
}

func (all dictionaries) update(m *message) (err error) {
	id := m.header.number(dictionaryID, 8, 0)
	d, known := all.byID[id]
	if !known {
		return invalid("it has a dictionary with id %d, which no field uses", id)
	}
	if d.decoder == nil {
		if d.decoder, err = newDecoder([]arrow.Field{{Type: arrowgo.Storage(all.layout, d.field), Nullable: true}}); err != nil {
			return err
		}
	}
	batch, err := all.decode(d.decoder, m, m.header.child(dictionaryData), d.field, all.layout.Fields[d.field].End)
	if err != nil {
		return err
	}
	values := batch.Children()[0]
	if m.header.flag(dictionaryIsDelta) && d.values != nil {
		return all.extend(d, values)
	}
	d.memory.release()
	d.values, d.memory, m.memory = values, m.memory, nil
	return nil
}

// extend puts a dictionary and its delta in new memory, since earlier batches
// may still be reading the old.
func (all dictionaries) extend(d *dictionary, delta arrow.ArrayData) error {
	l := all.layout.Subtree(d.field)
	var parts [2]layout.Data
	for k, part := range []arrow.ArrayData{d.values, delta} {
		data, err := arrowgo.FromArrow(l, part, all.below(d.field))
		if err != nil {
			return err
		}
		if err := validate.Full(contents.Reader{Data: &data}); err != nil {
			return err
		}
		var scratch *heap
		if parts[k], scratch, err = packData(&data, true); err != nil {
			return err
		}
		defer scratch.release()
	}
	// Whichever memory the dictionary does not end up in is released.
	memory := new(heap)
	defer func() { memory.release() }()
	joined := join(&parts[0], &parts[1], memory)
	values, err := arrowgo.ToArrow(&joined, 0, d.values.DataType())
	if err == nil {
		d.values, d.memory, memory = values, memory, d.memory
	}
	return err
}

// refresh makes a new snapshot of field i's dictionary, taken from a batch, if
// it or one inside it has changed.
func (all dictionaries) refresh(batch *layout.Data, i int) error {
	var sources []*heap
	end := all.layout.Fields[i].End
	for k := i; k < end; k++ {
		if all.layout.Fields[k].HasDictionary {
			sources = append(sources, all.byID[all.ids[k]].memory)
		}
	}
	old := all.shared[i]
	if slices.Equal(sources, old.sources) {
		return nil
	}
	for k := i + 1; k < end; k++ {
		if err := validate.Node(contents.Reader{Data: batch}, k); err != nil {
			return err
		}
	}
	all.shared[i] = snapshot{onHeaps(batch.Subtree(i+1), sources...), sources}
	if old.values != nil {
		old.values.Release()
	}
	return nil
}

func (all dictionaries) release() {
	for _, d := range all.byID {
		d.memory.release()
	}
	for _, s := range all.shared {
		s.values.Release()
	}
}
