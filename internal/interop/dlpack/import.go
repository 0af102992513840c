package dlpack

// #include "dlpack.h"
import "C"

import (
	"encoding/json"
	"fmt"
	"math"
	"unsafe"

	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/device"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/foreign"
)

// Import takes a managed tensor, which is ready after a stream's work so far.
func Import(managed uintptr, unversioned bool, stream array.Stream) (*array.Array, error) {
	var t *C.arrowdev_tensor
	var deleter unsafe.Pointer
	if unversioned {
		plain := address.At[C.arrowdev_plain_tensor](managed)
		t, deleter = &plain.tensor, unsafe.Pointer(plain.deleter)
	} else if versioned := address.At[C.arrowdev_versioned_tensor](managed); versioned.major == 1 {
		t, deleter = &versioned.tensor, unsafe.Pointer(versioned.deleter)
	} else {
		return nil, unsupported("the tensor is of DLPack %d, and this library reads only version 1", versioned.major)
	}
	data, err := describe(t)
	if err != nil {
		return nil, err
	}
	deviceType, id := abi.DeviceType(t.device_type), int64(t.device_id)
	switch deviceType {
	case abi.DeviceOpenCL, abi.DeviceMetal, abi.DeviceVulkan:
		return nil, unsupported("a tensor on device type %d is a buffer object, not an address; move it to the CPU", deviceType)
	case abi.DeviceCUDAHost, abi.DeviceCUDAManaged, abi.DeviceROCmHost:
		id = device.AnyID
	default:
	}
	var memory array.Memory
	if deleter != nil {
		memory.Owner = array.Callback(foreign.Closure(uintptr(deleter), managed))
	}
	return array.Wrap(data, deviceType, id, stream, memory)
}

func describe(t *C.arrowdev_tensor) (layout.Data, error) {
	if t.ndim < 0 || t.ndim > MaxDimensions || t.ndim > 0 && t.shape == 0 {
		return layout.Data{}, abi.Errorf(abi.StatusInvalidData, "the tensor has %d dimensions, or no shape; the limit is %d", t.ndim, MaxDimensions)
	}
	shape := address.Slice[int64](uintptr(t.shape), int64(t.ndim))
	elements := product(shape...)
	if elements < 0 {
		return layout.Data{}, abi.Errorf(abi.StatusInvalidData, "the tensor has the impossible shape %v", shape)
	}
	if t.strides != 0 && elements > 0 {
		strides := address.Slice[int64](uintptr(t.strides), int64(t.ndim))
		for k, stride := range rowMajor(shape) {
			if shape[k] > 1 && strides[k] != stride {
				return layout.Data{}, unsupported("the tensor has strides %v for shape %v; make it contiguous first", strides, shape)
			}
		}
	}
	specs, err := specsOf(t, shape)
	if err != nil {
		return layout.Data{}, err
	}
	l, err := layout.New(specs)
	if err != nil {
		return layout.Data{}, err
	}
	data := layout.Empty(l)
	if len(shape) > 1 {
		data.Nodes[0].Length = shape[0]
	}
	data.Nodes[len(specs)-1] = layout.Node{Length: elements, Buffers: [3]uintptr{1: uintptr(t.data) + uintptr(t.byte_offset)}}
	return data, data.Check()
}

func specsOf(t *C.arrowdev_tensor, shape []int64) ([]layout.Spec, error) {
	numbers := layout.Spec{Flags: abi.ArrowNullable}
	for format, element := range elementTypes {
		if element == (elementType{int32(t.code), int32(t.bits)}) && t.lanes == 1 {
			numbers.Format = format
		}
	}
	if numbers.Format == "" {
		return nil, unsupported("Arrow has no number like DLPack's type code %d with %d bits and %d lanes", t.code, t.bits, t.lanes)
	}
	if len(shape) <= 1 {
		return []layout.Spec{numbers}, nil
	}
	size := product(shape[1:]...)
	if size > math.MaxInt32 {
		return nil, abi.Errorf(abi.StatusLimit, "a row of shape %v passes Arrow's limit of 2^31-1 values", shape[1:])
	}
	encoded, err := json.Marshal(tensorMetadata{Shape: shape[1:]})
	numbers.Name = "item"
	return []layout.Spec{{
		Format: fmt.Sprintf("+w:%d", size), Flags: abi.ArrowNullable, NChildren: 1,
		Metadata: layout.FormatMetadata([]layout.Pair{{Key: extensionName, Value: fixedShapeTensor}, {Key: extensionMetadata, Value: string(encoded)}}),
	}, numbers}, err
}
