package channel

import (
	"reflect"

	"arrowdev/abi"
	core "arrowdev/internal/channel"
	"arrowdev/internal/device"
	"arrowdev/internal/host/address"
	"arrowdev/internal/wire"
)

// Tensor is an array of numbers with any number of dimensions, as DLPack describes one.
type Tensor struct {
	// Code is a DLDataTypeCode: 0 signed, 1 unsigned, 2 floating point, 4 bfloat, 5 complex, 6 boolean.
	Code, Bits uint8
	Shape      []int64
	// Strides count elements. Nil means row-major.
	Strides []int64
	// Data holds the values, unless they are on a device.
	Data []byte
	// DeviceType, DeviceID and Address say where they are on a device.
	DeviceType abi.DeviceType
	DeviceID   int64
	Address    uintptr
}

// Number is a Go type that a tensor can hold.
type Number interface {
	~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64 | ~complex64 | ~complex128 | ~bool
}

func typeOf[T Number]() (code, bits uint8) {
	t := reflect.TypeFor[T]()
	switch value := reflect.Zero(t); {
	case value.CanInt():
		code = 0
	case value.CanUint():
		code = 1
	case value.CanFloat():
		code = 2
	case value.CanComplex():
		code = 5
	default:
		code = 6
	}
	return code, uint8(8 * t.Size())
}

// TensorOf views values as a row-major tensor. With no shape it has one dimension.
func TensorOf[T Number](values []T, shape ...int64) Tensor {
	if shape == nil {
		shape = []int64{int64(len(values))}
	}
	code, bits := typeOf[T]()
	return Tensor{Code: code, Bits: bits, Shape: shape, Data: address.Recast[byte](values)}
}

// Values views a tensor's memory as numbers, in the order that its strides describe.
func Values[T Number](t Tensor) ([]T, error) {
	if code, bits := typeOf[T](); code != t.Code || bits != t.Bits {
		return nil, abi.Errorf(abi.StatusInvalidArgument, "the tensor has type code %d and %d bits, which is not %v", t.Code, t.Bits, reflect.TypeFor[T]())
	}
	if t.Address != 0 {
		return nil, abi.Errorf(abi.StatusInvalidArgument, "the tensor is on a device; move its message to the cpu")
	}
	return address.Recast[T](t.Data), nil
}

func receivedTensor(p *core.Part, location device.Location) Tensor {
	t := Tensor{Code: p.Tensor.Code, Bits: p.Tensor.Bits, Shape: p.Tensor.Shape, Strides: p.Tensor.Strides(make([]int64, len(p.Tensor.Shape)))}
	if lanes := int64(p.Tensor.Lanes); lanes > 1 {
		// A vector of lanes is one more dimension.
		for k := range t.Strides {
			t.Strides[k] *= lanes
		}
		t.Shape, t.Strides = append(t.Shape, lanes), append(t.Strides, 1)
	}
	if location.OnHost() {
		t.Data = address.Bytes(p.Address, p.Size)
	} else {
		t.DeviceType, t.DeviceID, t.Address = location.Type, location.ID, p.Address
	}
	return t
}

func (t Tensor) setPart(out *core.Part) error {
	strided := core.Strided{
		Tensor:  wire.Tensor{Code: t.Code, Bits: t.Bits, Lanes: 1, Shape: t.Shape},
		Strides: t.Strides, Address: t.Address, DeviceType: t.DeviceType, DeviceID: t.DeviceID,
	}
	if t.Strides != nil && len(t.Strides) != len(t.Shape) {
		return abi.Errorf(abi.StatusInvalidArgument, "the tensor has shape %v but strides %v", t.Shape, t.Strides)
	}
	if t.Address == 0 {
		strided.Address, strided.DeviceType = address.Of(t.Data), abi.DeviceCPU
		if size := strided.Size(); size > 0 && !t.fitsData(size) {
			return abi.Errorf(abi.StatusInvalidArgument, "shape %v with strides %v does not lie within the tensor's %d bytes", t.Shape, t.Strides, len(t.Data))
		}
	}
	return out.SetTensor(&strided)
}

// fitsData reports whether every value of a tensor, which has some, is in its Data.
func (t Tensor) fitsData(size int64) bool {
	if t.Strides == nil {
		return size <= int64(len(t.Data))
	}
	left := int64(len(t.Data))/int64(t.Bits/8) - 1
	for k, n := range t.Shape {
		if n > 1 && (t.Strides[k] < 0 || t.Strides[k] > left/(n-1)) {
			return false
		}
		left -= (n - 1) * t.Strides[k]
	}
	return left >= 0
}
