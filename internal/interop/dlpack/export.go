package dlpack

// #include "dlpack.h"
import "C"

import (
	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/foreign"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/transfer"
)

const flagReadOnly, flagCopied = 1, 2

// Request says how to export a tensor.
type Request struct {
	Stream                                         array.Stream
	NoWait, Copy, AllowCopy, Unversioned, Writable bool
	// LastingStream says that Stream outlives the tensor.
	LastingStream bool
	// ArrayAPI says that the request is a call of Python's __dlpack__.
	ArrayAPI bool
	// Device, if its type is not 0, is where the consumer wants the tensor.
	Device Device
	// As, if set, is what the bytes of a uint8 array are read as.
	As *Form
}

// Export returns a managed tensor that shares the array's values.
func Export(a *array.Array, r Request, w wait.Wait) (uintptr, error) {
	form, err := formOf(&a.Data)
	if err != nil {
		return 0, err
	}
	if r.As != nil {
		if a.Layout.Fields[0].Format != "C" {
			return 0, abi.Errorf(abi.StatusInvalidArgument, "only a uint8 array can be read as another type")
		}
		form = *r.As
		if err := form.checkWithin(a.Nodes[0].Length); err != nil {
			return 0, err
		}
	}
	if r.ArrayAPI {
		if err := r.followArrayAPI(a.Location); err != nil {
			return 0, err
		}
	}
	values, copied, err := r.values(a, w)
	if err != nil {
		return 0, err
	}
	r.Copy = copied
	defer values.Release()
	if err := transfer.Shareable(values); err != nil {
		return 0, err
	}
	return manage(values, form, r, w)
}

// values returns the tensor's numbers, where and how the consumer wants them.
func (r *Request) values(a *array.Array, w wait.Wait) (values *array.Array, copied bool, err error) {
	placed, copied, err := r.location(a, w)
	if err != nil {
		return nil, false, err
	}
	defer placed.Release()
	if values, err = valuesOf(placed, w); err != nil {
		return nil, false, err
	}
	why := r.misalignment(values)
	if why == nil && (copied || !r.Copy) {
		return values, copied, nil
	}
	defer values.Release()
	if !r.Copy && !r.AllowCopy {
		return nil, false, why
	}
	own, err := transfer.Duplicate(values, r.Stream, !r.Stream.Set && !r.NoWait, w)
	if err == nil && !r.Copy {
		values.FellBack(why)
	}
	return own, true, err
}

// valuesOf returns the innermost numbers of the array's rows, if there is no null at any level.
func valuesOf(a *array.Array, w wait.Wait) (*array.Array, error) {
	values := a.Retain()
	for i := 0; ; i++ {
		counted, err := transfer.Counted(values, 1, w)
		values.Release()
		if err != nil {
			return nil, err
		}
		f, n := &counted.Layout.Fields[0], counted.Nodes[0]
		if n.NullCount > 0 {
			counted.Release()
			return nil, unsupported("field %s has nulls, which a tensor cannot hold; fill or drop them", a.Layout.Path(i))
		}
		if f.Kind != layout.FixedList {
			return counted, nil
		}
		child := counted.Subtree(1)
		if child, err = child.Slice(min(n.Length, 1)*n.Offset*f.Width, n.Length*f.Width); err == nil {
			values = counted.Derive(child)
		}
		counted.Release()
		if err != nil {
			return nil, err
		}
	}
}

func manage(values *array.Array, form Form, r Request, w wait.Wait) (uintptr, error) {
	t := C.arrowdev_tensor{
		device_type: C.int32_t(values.Location.Type), device_id: C.int32_t(deviceOf(values.Location).ID),
		ndim: C.int32_t(len(form.Shape)), code: C.uint8_t(form.Code), bits: C.uint8_t(form.Bits), lanes: 1,
	}
	if err := locate(values, &t); err != nil {
		return 0, err
	}
	if product(form.Shape...) == 0 {
		t.data, t.byte_offset = 0, 0
	}
	n := int64(len(form.Shape))
	at, err := foreign.Malloc(C.sizeof_arrowdev_versioned_tensor + 16*n)
	if err != nil {
		return 0, err
	}
	id, err := values.ExportOn(r.Stream, r.LastingStream, !r.NoWait, w)
	if err != nil {
		foreign.Release(at)
		return 0, err
	}
	shape := at + C.sizeof_arrowdev_versioned_tensor
	copy(address.Slice[int64](shape, 2*n), append(form.Shape[:n:n], form.Strides...))
	t.shape, t.strides = C.uintptr_t(shape), C.uintptr_t(shape+8*uintptr(n))
	if r.Unversioned {
		address.At[C.arrowdev_plain_tensor](at).tensor = t
		C.arrowdev_manage_plain(C.uintptr_t(at), C.uint64_t(id))
		return at, nil
	}
	versioned := address.At[C.arrowdev_versioned_tensor](at)
	// The 8-bit floats came with DLPack 1.1, whose struct is that of 1.0.
	versioned.major, versioned.minor, versioned.tensor = 1, 1, t
	if r.Copy {
		versioned.flags = flagCopied
	} else if !r.Writable {
		versioned.flags = flagReadOnly
	}
	C.arrowdev_manage_versioned(C.uintptr_t(at), C.uint64_t(id))
	return at, nil
}

// locate fills in where the values are, as DLPack's consumers expect it of each device.
func locate(values *array.Array, t *C.arrowdev_tensor) error {
	n := &values.Nodes[0]
	offset := uintptr(n.Offset * values.Layout.Fields[0].Width)
	t.data = C.uintptr_t(n.Buffers[1] + offset)
	switch values.Location.Type {
	case abi.DeviceOpenCL:
		return unsupported("DLPack expects a cl_mem, but OpenCL arrays are in shared virtual memory; move the array to the CPU")
	case abi.DeviceMetal, abi.DeviceVulkan:
		var buffers [2]abi.Buffer
		if _, err := values.Describe(0, buffers[:]); err != nil {
			return err
		}
		if n.Length > 0 && buffers[1].Allocation == 0 {
			return unsupported("DLPack expects a buffer object on %v, and these values have none", values.Location)
		}
		t.data, t.byte_offset = C.uintptr_t(buffers[1].Allocation), C.uint64_t(buffers[1].Offset)+C.uint64_t(offset)
	default:
	}
	return nil
}

//export arrowdev_go_tensor_deleted
func arrowdev_go_tensor_deleted(id uint64) { array.EndExport(abi.Handle(id)) }
