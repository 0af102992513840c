package main

import (
	"math"
	"sync/atomic"
	"unsafe"

	"arrowdev/abi"
	"arrowdev/internal/channel"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/foreign"
)

// A listing is the C memory that describes a received message: its parts, and all that they point to.

// Most listings fit in usualListing, and reuse a spare one, which saves two calls into C.
const usualListing = 1024

var spareListings [8]atomic.Uintptr

func newListing(size int64) (listing layout.Span, err error) {
	listing.Size = max(size, usualListing)
	for k := 0; k < len(spareListings) && size <= usualListing; k++ {
		if listing.Address = spareListings[k].Swap(0); listing.Address != 0 {
			return listing, nil
		}
	}
	listing.Address, err = foreign.Malloc(listing.Size)
	return listing, err
}

func freeListing(listing layout.Span) {
	for k := 0; k < len(spareListings) && listing.Size == usualListing; k++ {
		if spareListings[k].CompareAndSwap(0, listing.Address) {
			return
		}
	}
	foreign.Release(listing.Address)
}

// filler hands out a listing's memory in order.
type filler uintptr

func (f *filler) take(size int64) uintptr {
	at := uintptr(*f)
	*f += filler(address.AlignUp(size, 8))
	return at
}

func (f *filler) text(text string) uintptr {
	at := f.take(int64(len(text)) + 1)
	bytes := address.Bytes(at, int64(len(text))+1)
	bytes[copy(bytes, text)] = 0
	return at
}

const partSize, tensorSize = int64(unsafe.Sizeof(abi.MessagePart{})), int64(unsafe.Sizeof(abi.DLTensor{}))

func listingSize(v *channel.View) (size int64) {
	for k := range v.Parts {
		p := &v.Parts[k]
		// Each text has a NUL and is padded to a word.
		size += partSize + int64(len(p.Name)+len(p.Text)) + 16
		if p.Type == abi.PartTypeTensor {
			size += tensorSize + 16*int64(len(p.Tensor.Shape))
		}
	}
	return size
}

func (h *viewHandle) listBare(message *abi.Message) (err error) {
	if h.listing, err = newListing(partSize); err != nil {
		return err
	}
	origin := h.Origin()
	bytes := h.Bytes()
	message.NParts, message.Tag, message.Lane, message.Plain = 1, origin.Tag, int32(origin.Lane), truth(bytes.Plain)
	*address.At[abi.MessagePart](h.listing.Address) = abi.MessagePart{Hint: bytes.Hint, Data: bytes.Address, Size: bytes.Size}
	return nil
}

// list describes the message, which was received for a target or for none.
func (h *viewHandle) list(message *abi.Message, target *channel.Target) (err error) {
	// ready says that the parts on a device may be reached by address.
	v, ready := h.View(), target == nil || !target.NoWait
	if h.listing, err = newListing(listingSize(v)); err != nil {
		return err
	}
	f, n := filler(h.listing.Address), int64(len(v.Parts))
	message.NParts, message.Tag, message.Mark, message.Lane = n, v.Tag, v.Mark, int32(v.Lane)
	message.Plain, message.Reason = truth(v.Plain), v.Reason
	parts := address.Slice[abi.MessagePart](f.take(n*partSize), n)
	for k := range parts {
		p, out := &v.Parts[k], &parts[k]
		*out = abi.MessagePart{Type: p.Type, Hint: p.Hint}
		if p.Name != "" {
			out.Name = f.text(p.Name)
		}
		switch p.Type {
		case abi.PartTypeBytes:
			out.Data, out.Size = p.Address, p.Size
		case abi.PartTypeArray:
			if err := giveArray(&p.Handle, p.Array.Retain(), nil); err != nil {
				return err
			}
			out.Array = p.Handle
		case abi.PartTypeTensor:
			out.Tensor, out.Size = f.take(tensorSize), p.Size
			out.Data = f.tensor(address.At[abi.DLTensor](out.Tensor), v, p, ready || target.AllocatorStream.Set && target.Allocates(p))
		case abi.PartTypeText:
			out.Data, out.Size = f.text(p.Text), int64(len(p.Text))
		case abi.PartTypeReal:
			out.Real = math.Float64frombits(uint64(p.Scalar))
		default:
			out.Integer = p.Scalar
		}
	}
	if ready {
		v.Expose()
	}
	return nil
}

func (f *filler) tensor(out *abi.DLTensor, v *channel.View, p *channel.Part, ready bool) (data uintptr) {
	t, place := &p.Tensor, v.LocationOf(p)
	n := int64(len(t.Shape))
	*out = abi.DLTensor{
		DeviceType: place.Type, DeviceID: int32(max(place.ID, 0)), Ndim: int32(n), Code: t.Code, Bits: t.Bits, Lanes: t.Lanes,
		Shape: f.take(8 * n), Strides: f.take(8 * n),
	}
	if ready || place.Type == abi.DeviceCPU {
		out.Data = p.Address
	}
	copy(address.Slice[int64](out.Shape, n), t.Shape)
	t.Strides(address.Slice[int64](out.Strides, n))
	return out.Data
}

// close ends the view, and what was made to list it.
func (h *viewHandle) close() {
	if h.listing.Address != 0 {
		if !h.HasNoView() {
			for _, id := range h.View().TakeHandles() {
				closeListed(id)
			}
		}
		freeListing(h.listing)
	}
	h.Release()
}

func closeListed(id abi.Handle) {
	if id != 0 {
		// The receiver may have closed it.
		_ = arrayClose(id)
	}
}
