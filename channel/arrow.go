package channel

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	arrowc "github.com/apache/arrow-go/v18/arrow/cdata"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"arrowdev/abi"
	ours "arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/device"
	"arrowdev/internal/interop/arrowgo"
	"arrowdev/internal/interop/cdata"
)

// schemas converts between arrow-go's schemas and layouts, and remembers the last.
type schemas struct {
	mu     sync.Mutex
	schema *arrow.Schema
	layout *layout.Layout
}

func layoutOf(schema *arrow.Schema) (*layout.Layout, error) {
	var exported arrowc.CArrowSchema
	arrowc.ExportArrowSchema(schema, &exported)
	defer arrowc.ReleaseCArrowSchema(&exported)
	return layout.FromSchema((*abi.ArrowSchema)(unsafe.Pointer(&exported)))
}

func (s *schemas) layoutOf(schema *arrow.Schema) (*layout.Layout, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.schema != schema {
		l, err := layoutOf(schema)
		if err != nil {
			return nil, err
		}
		s.schema, s.layout = schema, l
	}
	return s.layout, nil
}

// fieldOf gives a layout's root as arrow-go has it.
func fieldOf(l *layout.Layout) (arrow.Field, error) {
	var exported arrowc.CArrowSchema
	if err := cdata.ExportSchema(l, (*abi.ArrowSchema)(unsafe.Pointer(&exported))); err != nil {
		return arrow.Field{}, err
	}
	return arrowc.ImportCArrowField(&exported)
}

// schemaOf returns nil for a layout that is not a record batch's.
func (s *schemas) schemaOf(l *layout.Layout) (*arrow.Schema, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.layout == nil || !s.layout.Equal(l) {
		root, err := fieldOf(l)
		columns, isStruct := root.Type.(*arrow.StructType)
		if err != nil || !isStruct {
			return nil, err
		}
		s.schema, s.layout = arrow.NewSchema(columns.Fields(), &root.Metadata), l
	}
	return s.schema, nil
}

// fromData makes an array that holds a reference to arrow-go's.
func fromData(l *layout.Layout, data arrow.ArrayData) (*ours.Array, error) {
	described, err := arrowgo.FromArrow(l, data, func(_ int, indices arrow.ArrayData) arrow.ArrayData { return indices.Dictionary() })
	if err != nil {
		return nil, err
	}
	data.Retain()
	return ours.New(described, device.Host(), nil, ours.Memory{Owner: ours.Callback(data.Release)}), nil
}

func (s *schemas) fromBatch(batch arrow.RecordBatch) (*ours.Array, error) {
	l, err := s.layoutOf(batch.Schema())
	if err != nil {
		return nil, err
	}
	columns := make([]arrow.ArrayData, batch.NumCols())
	for k, column := range batch.Columns() {
		columns[k] = column.Data()
	}
	root := array.NewData(arrow.StructOf(), int(batch.NumRows()), []*memory.Buffer{nil}, columns, 0, 0)
	defer root.Release()
	return fromData(l, root)
}

func fromArray(a arrow.Array) (*ours.Array, error) {
	l, err := layoutOf(arrow.NewSchema([]arrow.Field{{Type: a.DataType(), Nullable: true}}, nil))
	if err != nil {
		return nil, err
	}
	return fromData(l.Subtree(1), a.Data())
}

// toArrow gives a record batch if the array is a struct with no null row, and else an arrow.Array.
func (s *schemas) toArrow(a *ours.Array) (any, error) {
	if schema, err := s.schemaOf(a.Layout); err != nil {
		return nil, err
	} else if schema != nil && a.Nodes[0].NullCount == 0 {
		return s.toBatch(a)
	}
	field, err := fieldOf(a.Layout)
	if err != nil {
		return nil, err
	}
	return toArray(a, 0, field.Type)
}

func (s *schemas) toBatch(a *ours.Array) (arrow.RecordBatch, error) {
	schema, err := s.schemaOf(a.Layout)
	if err != nil {
		return nil, err
	}
	if schema == nil || a.Nodes[0].NullCount != 0 {
		return nil, abi.Errorf(abi.StatusUnsupported, "the array has null rows or an extension type, which a record batch cannot have")
	}
	columns := make([]arrow.Array, schema.NumFields())
	for k, node := range a.Layout.Fields[0].Children {
		if columns[k], err = toArray(a, node, schema.Field(k).Type); err != nil {
			return nil, err
		}
		defer columns[k].Release()
	}
	return array.NewRecordBatch(schema, columns, a.Nodes[0].Length), nil
}

// toArray shows arrow-go a node, whose buffers keep the array alive for as long as any is retained.
func toArray(a *ours.Array, node int, as arrow.DataType) (arrow.Array, error) {
	bare, err := arrowgo.ToArrow(&a.Data, node, as)
	if err != nil {
		return nil, err
	}
	k := &keeper{array: a.Retain()}
	k.buffers.Store(1)
	defer k.Free(nil)
	data := k.hold(bare)
	defer data.Release()
	return array.MakeFromData(data), nil
}

// keeper is the allocator of buffers that lie in an array.
type keeper struct {
	memory.Allocator
	array   *ours.Array
	buffers atomic.Int64
}

func (k *keeper) Free([]byte) {
	if k.buffers.Add(-1) == 0 {
		k.array.Release()
	}
}

func (k *keeper) hold(bare arrow.ArrayData) arrow.ArrayData {
	buffers := make([]*memory.Buffer, len(bare.Buffers()))
	for b, buffer := range bare.Buffers() {
		if buffer != nil {
			k.buffers.Add(1)
			buffers[b] = memory.NewBufferWithAllocator(buffer.Bytes(), k)
			defer buffers[b].Release()
		}
	}
	children := make([]arrow.ArrayData, len(bare.Children()))
	for c, child := range bare.Children() {
		children[c] = k.hold(child)
		defer children[c].Release()
	}
	data := array.NewData(bare.DataType(), bare.Len(), buffers, children, bare.NullN(), bare.Offset())
	if values := bare.Dictionary().(*array.Data); values != nil {
		held := k.hold(values)
		defer held.Release()
		data.SetDictionary(held)
	}
	return data
}
