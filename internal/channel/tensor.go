package channel

import (
	"cmp"
	"slices"

	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/device"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/foreign"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/interop/dlpack"
	"arrowdev/internal/telemetry"
	"arrowdev/internal/wire"
)

// Strided is a tensor as its sender has it.
type Strided struct {
	// Tensor has no Order.
	wire.Tensor
	// Strides count elements. Nil means row-major.
	Strides    []int64
	Address    uintptr
	DeviceType abi.DeviceType
	DeviceID   int64
	// Stream is the one on which a device's tensor is ready.
	Stream array.Stream
}

// SetTensor makes p a tensor to send. The caller releases its Resident, if it gets one.
func (p *Part) SetTensor(t *Strided) (err error) {
	p.Type, p.Tensor, p.Span = abi.PartTypeTensor, t.Tensor, layout.Span{Address: t.Address, Size: t.Size()}
	switch {
	case p.Size < 0:
		return abi.Errorf(abi.StatusInvalidArgument, "there is no tensor of %d lanes of %d bits and shape %v", t.Lanes, t.Bits, slices.Clone(t.Shape))
	case p.Size == 0:
		return nil
	case t.Address == 0:
		return abi.Errorf(abi.StatusInvalidArgument, "a tensor of %d bytes has no data", p.Size)
	}
	var dense bool
	p.Tensor.Order, dense = orderOf(t.Shape, t.Strides)
	id := t.DeviceID
	switch t.DeviceType {
	case abi.DeviceCPU:
		if !dense {
			return p.gather(t)
		}
		return nil
	case abi.DeviceOpenCL, abi.DeviceMetal, abi.DeviceVulkan:
		return abi.Errorf(abi.StatusUnsupported, "DLPack gives a tensor on device type %d as a buffer object, not an address; send it as an array", t.DeviceType)
	case abi.DeviceCUDAHost, abi.DeviceCUDAManaged, abi.DeviceROCmHost:
		id = device.AnyID
	default:
	}
	if !dense {
		return abi.Errorf(abi.StatusUnsupported, "a tensor on a device has gaps or repeats; make it contiguous first")
	}
	p.Resident, err = array.Wrap(bytesData(p.Span), t.DeviceType, id, t.Stream, array.Memory{Borrowed: true})
	return err
}

// orderOf returns the order in memory of a tensor's dimensions, and whether its values have no gaps or repeats.
func orderOf(shape, strides []int64) (order []int64, dense bool) {
	fits := func(dimension func(position int) int) bool {
		stride := int64(1)
		for position := len(shape) - 1; position >= 0; position-- {
			k := dimension(position)
			if shape[k] > 1 && strides[k] != stride {
				return false
			}
			stride *= shape[k]
		}
		return true
	}
	if strides == nil || fits(func(position int) int { return position }) {
		return nil, true
	}
	order = make([]int64, len(shape))
	for k := range order {
		order[k] = int64(k)
	}
	// Among equal strides the dimension of size 1 is the inner one, as frameworks lay it out.
	slices.SortStableFunc(order, func(a, b int64) int {
		return cmp.Or(cmp.Compare(strides[b], strides[a]), cmp.Compare(shape[b], shape[a]))
	})
	if !fits(func(position int) int { return int(order[position]) }) {
		return nil, false
	}
	return order, true
}

// gather gives p a row-major copy of a tensor on the CPU.
func (p *Part) gather(t *Strided) error {
	at, err := foreign.Malloc(p.Size)
	if err != nil {
		return err
	}
	p.Address = at
	p.Resident = array.New(bytesData(p.Span), device.Host(), nil, array.Memory{Owner: array.Callback(func() { foreign.Release(at) })})
	element, shape := t.ElementSize(), t.Shape
	// The innermost dimensions that lie together are one run.
	run := element
	for last := len(shape) - 1; last >= 0 && (shape[last] == 1 || t.Strides[last]*element == run); last-- {
		run, shape = run*shape[last], shape[:last]
	}
	position, from := make([]int64, len(shape)), t.Address
	for to := address.Bytes(at, p.Size); len(to) > 0; to = to[run:] {
		copy(to, address.Bytes(from, run))
		for k := len(shape) - 1; k >= 0; k-- {
			from += uintptr(t.Strides[k] * element)
			if position[k]++; position[k] < shape[k] {
				break
			}
			position[k], from = 0, from-uintptr(shape[k]*t.Strides[k]*element)
		}
	}
	telemetry.HostCopy(p.Size)
	return nil
}

// ExportTensor shares a received tensor through DLPack.
func (v *View) ExportTensor(k int64, request dlpack.Request, w wait.Wait) (uintptr, error) {
	values, err := v.Array(k)
	if err != nil {
		return 0, err
	}
	defer values.Release()
	var part wire.Part
	v.Locked(func() { part = v.Parts[k].Part })
	switch t := &part.Tensor; {
	case part.Type != abi.PartTypeTensor:
		return 0, abi.Errorf(abi.StatusInvalidArgument, "part %d is not a tensor", k)
	case t.Lanes != 1:
		return 0, abi.Errorf(abi.StatusUnsupported, "part %d has values of %d lanes; use its tensor as the message lists it", k, t.Lanes)
	default:
		request.As = &dlpack.Form{Code: int32(t.Code), Bits: int32(t.Bits), Shape: t.Shape, Strides: t.Strides(make([]int64, len(t.Shape)))}
	}
	request.Writable = true
	return dlpack.Export(values, request, w)
}
