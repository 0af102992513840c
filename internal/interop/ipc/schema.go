package ipc

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"arrowdev/abi"
	"arrowdev/internal/columnar/layout"
)

// The bits of ArrowSchema.flags.
const flagOrdered, flagNullable, flagKeysSorted = 1, 2, 4

// schema is a decoded IPC schema.
type schema struct {
	layout *layout.Layout
	// ids gives the dictionary id of each dictionary-encoded field.
	ids       map[int]int64
	bigEndian bool
}

// schemaDecoder flattens fields into specs. Tables can refer to one child or
// string many times, so it counts what it makes rather than what it reads.
type schemaDecoder struct {
	specs     []layout.Spec
	ids       map[int]int64
	textBytes int
	// path names the field being decoded.
	path []string
}

func decodeSchema(t table) (*schema, error) {
	if !t.present() {
		return nil, invalid("its schema is missing")
	}
	d := schemaDecoder{ids: map[int]int64{}}
	top := layout.Spec{Format: "+s", Metadata: d.metadata(t, schemaMetadata)}
	if err := d.add(top, t, schemaFields, 1); err != nil {
		return nil, err
	}
	parsed, err := layout.New(d.specs)
	return &schema{layout: parsed, ids: d.ids, bigEndian: t.number(schemaEndianness, 2, 0) != 0}, err
}

func (d *schemaDecoder) add(spec layout.Spec, t table, childrenSlot, depth int) error {
	if !utf8.ValidString(spec.Name) || !utf8.ValidString(spec.Format) {
		return invalid("field %s: its name or time zone is not valid UTF-8", d.name())
	}
	d.textBytes += len(spec.Format) + len(spec.Name)
	if d.textBytes > layout.MaxText || len(d.specs) >= layout.MaxFields || depth > layout.MaxDepth {
		return abi.Errorf(abi.StatusLimit, "its schema passes a limit: %d fields, %d deep, %d MiB of names and metadata",
			layout.MaxFields, layout.MaxDepth, layout.MaxText>>20)
	}
	spec.NChildren = len(t.vector(childrenSlot, 4)) / 4
	d.specs = append(d.specs, spec)
	for child := range t.tables(childrenSlot) {
		if err := d.field(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (d *schemaDecoder) field(t table, depth int) (err error) {
	spec := layout.Spec{Name: string(t.vector(fieldName, 1)), Metadata: d.metadata(t, fieldMetadata), Flags: flagIf(t.flag(fieldNullable), flagNullable)}
	d.path = append(d.path, spec.Name)
	defer func() { d.path = d.path[:len(d.path)-1] }()
	if encoding := t.child(fieldDictionary); encoding.present() {
		spec.Format, spec.HasDictionary = "i", true
		spec.Flags |= flagIf(encoding.flag(encodingOrdered), flagOrdered)
		if indices := encoding.child(encodingIndexType); indices.present() {
			if spec.Format, err = integerFormat(indices); err != nil {
				return fmt.Errorf("the indices of field %s: %w", d.name(), err)
			}
		}
		d.ids[len(d.specs)] = encoding.number(encodingID, 8, 0)
		if err := d.add(spec, table{}, 0, depth); err != nil {
			return err
		}
		spec, depth = layout.Spec{Flags: flagNullable}, depth+1
	}
	tag, dataType := t.number(fieldTypeTag, 1, 0), t.child(fieldType)
	if spec.Format, err = formatOf(tag, dataType, len(t.vector(fieldChildren, 4))/4); err != nil {
		return fmt.Errorf("field %s: %w", d.name(), err)
	}
	spec.Flags |= flagIf(tag == tagMap && dataType.flag(0), flagKeysSorted)
	return d.add(spec, t, fieldChildren, depth)
}

func (d *schemaDecoder) name() string { return fmt.Sprintf("%.256q", strings.Join(d.path, ".")) }

func flagIf(set bool, flag int64) int64 {
	if set {
		return flag
	}
	return 0
}

// metadata stops once past the limit, which add then reports.
func (d *schemaDecoder) metadata(t table, slot int) string {
	var pairs []layout.Pair
	for pair := range t.tables(slot) {
		key, value := pair.vector(pairKey, 1), pair.vector(pairValue, 1)
		d.textBytes += 8 + len(key) + len(value)
		if d.textBytes > layout.MaxText {
			return ""
		}
		pairs = append(pairs, layout.Pair{Key: string(key), Value: string(value)})
	}
	return layout.FormatMetadata(pairs)
}

// checkWritable refuses what IPC has no way to say.
func checkWritable(l *layout.Layout) error {
	if format := l.Fields[0].Format; format != "+s" {
		return abi.Errorf(abi.StatusUnsupported, "Arrow IPC holds record batches, but these arrays have format %.64q; make them a column of a struct", format)
	}
	for i := range l.Fields {
		if l.Fields[i].HasDictionary && l.Fields[i+1].HasDictionary {
			return abi.Errorf(abi.StatusUnsupported, "field %s: Arrow IPC cannot hold a dictionary whose values are dictionary-encoded", l.Path(i))
		}
	}
	return nil
}

// schema writes a layout. A dictionary's id is the index of its field.
func (b builder) schema(l *layout.Layout) offset {
	pairs, _ := layout.ParseMetadata(l.Fields[0].Metadata)
	return b.table(slots{schemaFields: b.children(l, 0), schemaMetadata: b.metadata(pairs)})
}

func (b builder) children(l *layout.Layout, i int) offset {
	var children []offset
	for _, child := range l.Fields[i].Children {
		children = append(children, b.field(l, child))
	}
	return b.CreateVectorOfTables(children)
}

func (b builder) field(l *layout.Layout, i int) offset {
	f := &l.Fields[i]
	pairs, _ := layout.ParseMetadata(f.Metadata)
	var encoding offset
	if f.HasDictionary {
		_, indices := b.dataType(f.Format, false)
		encoding = b.table(slots{encodingID: int64(i), encodingIndexType: indices, encodingOrdered: f.Flags&flagOrdered != 0})
		i++
		// IPC has one list of metadata for the indices and the values.
		ofValues, _ := layout.ParseMetadata(l.Fields[i].Metadata)
		taken := map[string]bool{}
		for _, pair := range pairs {
			taken[pair.Key] = true
		}
		pairs = append(pairs, slices.DeleteFunc(ofValues, func(p layout.Pair) bool { return taken[p.Key] })...)
	}
	tag, dataType := b.dataType(l.Fields[i].Format, l.Fields[i].Flags&flagKeysSorted != 0)
	return b.table(slots{
		fieldName: b.CreateString(f.Name), fieldNullable: f.Flags&flagNullable != 0,
		fieldTypeTag: tag, fieldType: dataType, fieldDictionary: encoding,
		fieldChildren: b.children(l, i), fieldMetadata: b.metadata(pairs),
	})
}

func (b builder) metadata(pairs []layout.Pair) offset {
	if len(pairs) == 0 {
		return 0
	}
	var encoded []offset
	for _, pair := range pairs {
		encoded = append(encoded, b.table(slots{pairKey: b.CreateString(pair.Key), pairValue: b.CreateString(pair.Value)}))
	}
	return b.CreateVectorOfTables(encoded)
}
