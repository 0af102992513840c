package ipc

import (
	"fmt"
	"slices"

	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
)

// dictionary is the validated values of one message and of the deltas that
// followed it. The nodes of the dictionaries inside it are empty.
type dictionary struct {
	values layout.Data
	memory *heap
	// grown holds the values from the first delta on.
	grown *growing
	// needs gives, for each of values.Layout.Dictionaries, how many rows its indices need.
	needs []int64
}

// dictionaries are those of one input.
type dictionaries struct {
	*schema
	// fieldOf gives a field that has the id.
	fieldOf map[int64]int
	byID    map[int64]*dictionary
	// shared is by field, for those outside any dictionary.
	shared map[int]snapshot
}

// snapshot is a whole dictionary as batches share it, so that it crosses to an
// arena or a device once.
type snapshot struct {
	values *array.Array
	// sources are its own dictionary and those inside it.
	sources []source
}

// source is a dictionary at one size. The zero source has not come yet, and is
// empty, which suits a column of nulls.
type source struct {
	*dictionary
	rows int64
}

func newDictionaries(s *schema) (*dictionaries, error) {
	all := &dictionaries{schema: s, fieldOf: map[int64]int{}, byID: map[int64]*dictionary{}, shared: map[int]snapshot{}}
	for i := range s.layout.Fields {
		if !s.layout.Fields[i].HasDictionary {
			continue
		}
		if first, shared := all.fieldOf[s.ids[i]]; !shared {
			all.fieldOf[s.ids[i]] = i
		} else if !s.layout.Subtree(first + 1).Equal(s.layout.Subtree(i + 1)) {
			return nil, s.layout.Errorf(i, "it shares dictionary %d with a field of another type", s.ids[i])
		}
	}
	return all, nil
}

// update takes a dictionary message. In the file form every batch sees every
// such message, so a replacement would change the meaning of earlier batches.
func (all *dictionaries) update(m *message, mayReplace bool) error {
	id := m.header.number(dictionaryID, 8, 0)
	i, known := all.fieldOf[id]
	if !known {
		return invalid("it has a dictionary with id %d, which no field uses", id)
	}
	values, err := all.decode(m, m.header.child(dictionaryData), all.layout.Subtree(i+1), 0)
	if err == nil {
		err = validateValues(&values)
	}
	switch old := all.byID[id]; {
	case err != nil:
	case old != nil && m.header.flag(dictionaryIsDelta):
		err = old.extend(&values)
	case old != nil && !mayReplace:
		err = invalid("it comes twice, which the file form does not allow")
	default:
		if old != nil {
			old.memory.release()
		}
		d := &dictionary{values: values, memory: m.memory, needs: make([]int64, len(values.Layout.Dictionaries))}
		d.noteNeeds(&values)
		all.byID[id], m.memory = d, nil
	}
	return inDictionary(all.layout, i, err)
}

func inDictionary(l *layout.Layout, field int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the dictionary of field %s: %w", l.Path(field), err)
}

func (d *dictionary) noteNeeds(values *layout.Data) {
	for k, i := range values.Layout.Dictionaries {
		for _, index := range indicesOf(values, i) {
			d.needs[k] = max(d.needs[k], index+1)
		}
	}
}

func (d *dictionary) extend(delta *layout.Data) error {
	if delta.Nodes[0].Length == 0 {
		return nil
	}
	if d.grown == nil {
		d.grown = newGrowing(delta.Layout)
		defer d.memory.release()
		d.memory = d.grown.memory
		if err := d.grown.add(&d.values); err != nil {
			return err
		}
	}
	if err := d.grown.add(delta); err != nil {
		return err
	}
	d.values = d.grown.Data
	d.noteNeeds(delta)
	return nil
}

// current returns field i's dictionary, which is the array that it returned
// last unless that or a dictionary inside it has changed.
func (all *dictionaries) current(i int) (*array.Array, error) {
	l := all.layout.Subtree(i + 1)
	// Node k of the result is the root of sources[k], if field i+k is dictionary-encoded.
	sources := make([]source, len(l.Fields))
	for k := range sources {
		if !all.layout.Fields[i+k].HasDictionary {
			continue
		}
		if d := all.byID[all.ids[i+k]]; d != nil {
			sources[k] = source{d, d.values.Nodes[0].Length}
		}
	}
	old := all.shared[i]
	if slices.Equal(sources, old.sources) {
		return old.values, nil
	}
	data, owner := layout.Empty(l), holdings{dictionary: sources[0].dictionary}
	for k, s := range sources {
		if s.dictionary == nil {
			continue
		}
		for position, inner := range s.values.Layout.Dictionaries {
			if needed, rows := s.needs[position], sources[k+inner+1].rows; needed > rows {
				return nil, all.layout.Errorf(i+1+k+inner, "it has index %d into a dictionary of %d", needed-1, rows)
			}
		}
		data.Graft(k, &s.values)
		owner.heaps = append(owner.heaps, s.memory)
	}
	all.shared[i] = snapshot{owner.newArray(data), sources}
	if old.values != nil {
		old.values.Release()
	}
	return all.shared[i].values, nil
}

func (all *dictionaries) release() {
	for _, d := range all.byID {
		d.memory.release()
	}
	for _, s := range all.shared {
		s.values.Release()
	}
}
