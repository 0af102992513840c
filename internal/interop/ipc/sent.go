package ipc

import (
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
)

// sent is what a writer remembers of one field's dictionary.
type sent struct {
	field int
	// rows and origin are those of the latest batch's dictionary. last is a copy
	// of it, and has no memory where origin alone told what was new.
	rows   int64
	origin *dictionary
	last   packed

	// merged is nil until a dictionary changes in the file form.
	merged *merged
}

func (s *sent) release() {
	s.last.memory.release()
	if s.merged != nil {
		s.merged.memory.release()
	}
}

// originOf finds the dictionary of a Reader's that a node's values come from,
// or nil. Of two arrays with one origin the longer starts with the shorter,
// which then takes no comparing. Inner dictionaries may differ, so rule it out.
func originOf(shared array.Dictionary, values *layout.Data) *dictionary {
	owner, ours := shared.Values.Memory().Owner.(*holdings)
	if !ours || len(values.Layout.Dictionaries) > 0 || values.Nodes[0].Offset != 0 || !shared.Values.SameBuffers(values) {
		return nil
	}
	return owner.dictionary
}

// prepare writes the dictionaries that changed in an array whose root is field
// base, inner ones first, and reports whether it replaced any. It packs the
// rows with indices into the dictionaries as they were written.
func (w *writer) prepare(source *layout.Data, base int, shared []array.Dictionary) (_ packed, replaced bool, err error) {
	rows, err := packRows(source, true)
	if err != nil {
		return packed{}, false, err
	}
	// Unless it is returned, it is released here, after a panic too.
	memory := rows.memory
	defer func() { memory.release() }()
	for _, i := range source.Layout.Dictionaries {
		values := source.Subtree(i + 1)
		var origin *dictionary
		if len(shared) > 0 && shared[0].Node == i+1 {
			origin, shared = originOf(shared[0], &values), shared[1:]
		}
		own, err := w.dictionary(base+i, &values, origin)
		if err == nil && w.sent[base+i].merged != nil {
			err = w.sent[base+i].merged.renumber(&rows, i)
		}
		if err != nil {
			return packed{}, false, inDictionary(w.layout, base+i, err)
		}
		replaced = replaced || own
	}
	memory = nil
	return rows, replaced, nil
}

func (w *writer) dictionary(field int, source *layout.Data, origin *dictionary) (replaced bool, err error) {
	s, rows := w.sent[field], source.Nodes[0].Length
	if s != nil && origin != nil && origin == s.origin {
		if rows == s.rows {
			return false, nil
		} else if rows > s.rows && w.asFile {
			err := w.merge(s, source, s.rows)
			s.last.memory.release()
			s.rows, s.last = rows, packed{}
			return false, err
		}
	}
	values, innerReplaced, err := w.prepare(source, field+1, nil)
	if err != nil {
		return false, err
	}
	defer values.memory.release()
	kept, err := s.kept(&values)
	switch {
	case err != nil:
	case s == nil:
		s = &sent{field: field}
		w.sent[field] = s
		err = w.dictionaryMessage(field, &values, false)
		replaced = true
	case kept == s.rows && rows == s.rows && !innerReplaced:
		s.origin = origin
		return false, nil
	case w.asFile:
		err = w.merge(s, &values.Data, kept)
	default:
		err = w.dictionaryMessage(field, &values, false)
		replaced = true
	}
	if err != nil {
		return false, err
	}
	s.last.memory.release()
	s.rows, s.origin = rows, origin
	s.last, err = packRows(&values.Data, false)
	return replaced, err
}

// kept returns the rows of the latest dictionary if values is known to start with them, or else 0.
func (s *sent) kept(values *packed) (int64, error) {
	if s == nil || s.last.memory == nil || values.Nodes[0].Length < s.rows {
		return 0, nil
	}
	start, err := packSlice(&values.Data, 0, s.rows)
	defer start.memory.release()
	if err != nil || !start.sameBytes(&s.last) {
		return 0, err
	}
	return s.rows, nil
}

// merge adds a dictionary's values, from row kept on, to the file's. The new
// ones go out as a delta, since a file may not replace a dictionary.
func (w *writer) merge(s *sent, values *layout.Data, kept int64) error {
	if s.merged == nil {
		s.merged = newMerged(values.Layout, w.layout.Fields[s.field].Flags&flagOrdered != 0)
		if err := s.merged.include(&s.last, 0); err != nil {
			return err
		}
	}
	added, err := packSlice(values, kept, values.Nodes[0].Length)
	if err != nil {
		return err
	}
	defer added.memory.release()
	before := s.merged.Nodes[0].Length
	if err := s.merged.include(&added, kept); err != nil || s.merged.Nodes[0].Length == before {
		return err
	}
	delta, err := packSlice(&s.merged.Data, before, s.merged.Nodes[0].Length)
	if err != nil {
		return err
	}
	defer delta.memory.release()
	w.hasDeltas = true
	return w.dictionaryMessage(s.field, &delta, true)
}
