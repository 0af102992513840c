package cdata

import (
	"unsafe"

	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/foreign"
)

// ExportSchema writes a layout's schema.
func ExportSchema(l *layout.Layout, out *abi.ArrowSchema) error {
	const structSize = unsafe.Sizeof(abi.ArrowSchema{})
	below, textSize := uintptr(len(l.Fields)-1), uintptr(0)
	for i := range l.Fields {
		f := &l.Fields[i]
		textSize += padded(f.Format) + padded(f.Name) + padded(f.Metadata)
	}
	b, err := newBlock(len(l.Fields), below*(structSize+8)+textSize)
	if err != nil {
		return err
	}
	structs := b.take(below * structSize)
	for i := range l.Fields {
		f, at := &l.Fields[i], structs+uintptr(i)*structSize
		*out = abi.ArrowSchema{
			Format: b.text(f.Format), Name: b.text(f.Name), Flags: f.Flags, NChildren: int64(f.NChildren),
			Children: b.children(f.Children, structs, structSize), Release: releaseSchema, PrivateData: b.start,
		}
		if f.Metadata != "" {
			out.Metadata = b.text(f.Metadata)
		}
		if f.HasDictionary {
			out.Dictionary = at
		}
		if uintptr(i) < below {
			out = address.At[abi.ArrowSchema](at)
		}
	}
	return nil
}

func padded(text string) uintptr { return uintptr(address.AlignUp(int64(len(text))+1, 8)) }

func (b *block) text(text string) uintptr {
	at := b.take(padded(text))
	copy(address.Bytes(at, int64(len(text))), text)
	return at
}

// ExportDevice writes an array from transfer.ForExport. The export has a reference of its own.
func ExportDevice(a *array.Array, out *abi.ArrowDeviceArray) error {
	if err := Export(a, &out.Array); err != nil {
		return err
	}
	out.DeviceID, out.DeviceType, out.SyncEvent, out.Reserved = a.Location.PeerID(), a.Location.Type, a.Ready.SyncEvent(), [3]int64{}
	return nil
}

// Export is ExportDevice without the device.
func Export(a *array.Array, out *abi.ArrowArray) error {
	// A node has room for its entry in a list of children, and three buffers.
	const structSize, listsSize = unsafe.Sizeof(abi.ArrowArray{}), 4 * 8
	below, spans := uintptr(len(a.Nodes)-1), uintptr(0)
	if len(a.Spans) > 0 {
		for i := range a.Nodes {
			spans += uintptr(a.Nodes[i].NSpans)
		}
	}
	b, err := usedBlock(len(a.Nodes), below*structSize+(below+1)*listsSize+spans*16)
	if err != nil {
		return err
	}
	if *exportID(b.start), err = array.Exports.Add(a); err != nil {
		foreign.Release(b.start)
		return err
	}
	a.Retain()
	nodes, fields := a.Nodes, a.Layout.Fields[:len(a.Nodes)]
	structs := b.take(below * structSize)
	for i := range nodes {
		// next is where the struct of the following node goes.
		f, n, next := &fields[i], &nodes[i], structs+uintptr(i)*structSize
		if i > 0 {
			out = address.At[abi.ArrowArray](next - structSize)
		}
		out.Length, out.NullCount, out.Offset, out.NBuffers = n.Length, n.NullCount, n.Offset, int64(f.NBuffers)
		out.NChildren, out.Children, out.Dictionary = 0, 0, 0
		out.Buffers, out.Release, out.PrivateData = b.take(3*8), releaseArray, b.start
		buffers := address.At[[3]uintptr](out.Buffers)
		buffers[0], buffers[1], buffers[2] = n.Buffers[0], n.Buffers[1], n.Buffers[2]
		if (n.Length == 0 || f.Kind == layout.Binary || f.Width == 0) && a.Location.Type == abi.DeviceCPU {
			standIn(f, out, buffers)
		}
		switch {
		case f.Kind == layout.View:
			b.addDataBuffers(a.SpansOf(i), out)
		case f.HasDictionary:
			out.Dictionary = next
		case f.NChildren > 0:
			out.NChildren, out.Children = int64(f.NChildren), b.children(f.Children, structs, structSize)
		}
	}
	return nil
}

// standIn replaces what a lenient producer left in empty buffers, which may
// be NULL, misaligned or an offset other than 0.
func standIn(f *layout.Field, out *abi.ArrowArray, buffers *[3]uintptr) {
	empty := out.Length == 0
	if empty {
		out.Offset = 0
	}
	for k := range f.NBuffers {
		if k == 0 && f.Validity {
			if empty {
				buffers[0] = 0
			}
		} else if empty || buffers[k] == 0 {
			buffers[k] = zeros
		}
	}
}

// addDataBuffers extends the list of buffers that was taken last, whose third
// entry is where a foreign producer's sizes are, or 0.
func (b *block) addDataBuffers(spans []layout.Span, out *abi.ArrowArray) {
	n := int64(len(spans))
	b.take(8 * uintptr(n))
	out.NBuffers = 3 + n
	list := address.Slice[uintptr](out.Buffers, out.NBuffers)
	sizes, own := list[2], b.take(8*uintptr(n))
	for k, span := range spans {
		list[2+k], address.Slice[int64](own, n)[k] = span.Address, span.Size
	}
	if n == 0 {
		sizes = zeros
	} else if sizes == 0 {
		sizes = own
	}
	list[2+n] = sizes
}
