package main

import (
	"cmp"
	"math"
	"time"
	"unicode/utf8"

	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/channel"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/address"
	"arrowdev/internal/stream"
	"arrowdev/internal/wire"
)

func writerSendMessage(id abi.Handle, message *abi.Message, timeoutNS int64) error {
	w, err := writers.Get(id)
	if err != nil {
		return err
	}
	given, err := list[abi.MessagePart]("parts", message.Parts, message.NParts, wire.MaxParts)
	if err != nil {
		return err
	}
	if err := checkFlags(message.Flags, abi.FlagHasStream|abi.FlagNoCommit); err != nil {
		return err
	}
	if message.StructSize == 0 {
		return invalid("message is NULL")
	}
	parts := zeroParts(make([]channel.Part, fewParts), len(given))
	defer channel.ReleaseParts(parts)
	if err := setParts(parts, given, message); err != nil {
		return err
	}
	if message.Flags&abi.FlagNoCommit != 0 {
		return w.PrepareMessage(message.Mark, parts, message.Tag, w.Wait(time.Duration(timeoutNS)))
	}
	return w.SendMessage(message.Mark, parts, message.Tag, w.Wait(time.Duration(timeoutNS)))
}

func setParts(parts []channel.Part, given []abi.MessagePart, message *abi.Message) error {
	for k := range given {
		if err := setPart(&parts[k], &given[k], streamOf(message.Flags, message.Stream)); err != nil {
			failure := abi.AsError(err)
			return abi.Errorf(failure.Status, "part %d: %s", k, failure.Message).Because(failure.Reason)
		}
	}
	return nil
}

// typeOf returns a part's type, if it sets no field of another type.
func typeOf(given *abi.MessagePart) (abi.PartType, error) {
	partType, rest := given.Type, *given
	if partType == abi.PartTypeBytes && given.Array != 0 {
		partType = abi.PartTypeArray
	} else if partType == abi.PartTypeBytes && given.Tensor != 0 {
		partType = abi.PartTypeTensor
	}
	switch partType {
	case abi.PartTypeBytes, abi.PartTypeText:
		rest.Data, rest.Size = 0, 0
	case abi.PartTypeArray:
		rest.Array = 0
	case abi.PartTypeTensor:
		rest.Tensor, rest.Data, rest.Size = 0, 0, 0
	case abi.PartTypeInteger, abi.PartTypeBoolean:
		rest.Integer = 0
	case abi.PartTypeReal:
		rest.Real = 0
	case abi.PartTypeNull:
	default:
		return 0, invalid("there is no type %d", partType)
	}
	if rest.Data != 0 || rest.Size != 0 || rest.Array != 0 || rest.Tensor != 0 || rest.Integer != 0 || rest.Real != 0 {
		return 0, invalid("it sets a field that its type, %d, does not use", partType)
	}
	return partType, nil
}

func setPart(part *channel.Part, given *abi.MessagePart, ready array.Stream) (err error) {
	if part.Type, err = typeOf(given); err != nil {
		return err
	}
	part.Hint = given.Hint
	if given.Name != 0 {
		part.Name = address.Text(given.Name, address.Length(given.Name, layout.MaxBytes))
	}
	switch part.Type {
	case abi.PartTypeBytes:
		part.Address, part.Size = given.Data, given.Size
		err = checkBytes("data", given.Data, given.Size)
	case abi.PartTypeText:
		if err = checkBytes("data", given.Data, given.Size); err == nil {
			part.Text = address.Text(given.Data, given.Size)
		}
	case abi.PartTypeArray:
		_, part.Array, err = shareArray(given.Array)
	case abi.PartTypeTensor:
		err = setTensor(part, given.Tensor, ready)
	case abi.PartTypeReal:
		part.Scalar = int64(math.Float64bits(given.Real))
	case abi.PartTypeBoolean:
		part.Scalar = int64(truth(given.Integer != 0))
	default:
		part.Scalar = given.Integer
	}
	if err == nil && !utf8.ValidString(part.Name) {
		return invalid("its name is not UTF-8")
	}
	return err
}

func setTensor(part *channel.Part, at uintptr, ready array.Stream) error {
	if at == 0 {
		return invalid("tensor is NULL")
	}
	t := channel.Strided{Stream: ready}
	if err := readTensor(address.At[abi.DLTensor](at), &t); err != nil {
		return err
	}
	return part.SetTensor(&t)
}

func readTensor(given *abi.DLTensor, t *channel.Strided) (err error) {
	t.Code, t.Bits, t.Lanes = given.Code, given.Bits, given.Lanes
	t.Address, t.DeviceType, t.DeviceID = given.Data+uintptr(given.ByteOffset), given.DeviceType, int64(given.DeviceID)
	t.Shape, err = list[int64]("shape", given.Shape, int64(given.Ndim), wire.MaxDimensions)
	if err == nil && given.Strides != 0 {
		t.Strides = address.Slice[int64](given.Strides, int64(given.Ndim))
	}
	return err
}

func tensorStack(samples uintptr, n int64, batch uintptr, size int64) error {
	given, err := list[abi.DLTensor]("samples", samples, n, math.MaxInt32)
	if err = cmp.Or(err, checkBytes("batch", batch, size)); err != nil {
		return err
	}
	sample := func(k int) (t channel.Strided, err error) {
		err = readTensor(&given[k], &t)
		return t, err
	}
	return channel.Stack(len(given), sample, layout.Span{Address: batch, Size: size})
}

func receivingOf(lane int32, options *abi.ReceiveOptions, target *abi.TransferOptions) (how channel.Receiving, err error) {
	flags := options.Flags
	how = channel.Receiving{
		Lane: int(lane), ByCopy: flags&abi.FlagAlwaysCopy != 0, TagsAsMarks: flags&abi.FlagTagsAsMarks != 0, Quick: flags&abi.FlagQuick != 0,
		CallerCopies: flags&abi.FlagCallerCopies != 0,
	}
	if err := checkFlags(flags, abi.FlagAlwaysCopy|abi.FlagCallerCopies|abi.FlagNoWait|abi.FlagTagsAsMarks|abi.FlagQuick|abi.FlagHasStream); err != nil {
		return how, err
	}
	ordered := streamOf(flags, options.AllocatorStream)
	if target.Allocate == 0 && (ordered.Set || options.AllocatorHintMask|options.AllocatorHint != 0) {
		return how, invalid("allocator_hint_mask, allocator_hint and allocator_stream need a target with an allocator")
	}
	if target.StructSize == 0 {
		if options.Prefetch != 0 || options.NLaneOrder != 0 {
			return how, invalid("an order or prefetch needs a target")
		}
		return how, nil
	}
	order, err := list[int32]("lane_order", options.LaneOrder, options.NLaneOrder, math.MaxInt32)
	if err != nil {
		return how, err
	}
	request, err := requestOf(target)
	if request.AllocatorStream = ordered; ordered.Set && request.Missing == nil && request.Location.OnHost() {
		return how, invalid("allocator_stream needs a target in a device's own memory")
	}
	how.Target = &channel.Target{
		Request: request, Options: *target, AllocatorMask: options.AllocatorHintMask, AllocatorHint: options.AllocatorHint,
		Prefetch: int(options.Prefetch), Order: order, NoWait: flags&abi.FlagNoWait != 0,
	}
	return how, cmp.Or(err, stream.CheckPrefetch(options.Prefetch))
}

func readerReceiveMessage(id abi.Handle, lane int32, options *abi.ReceiveOptions, target *abi.TransferOptions, timeoutNS int64, message *abi.Message) error {
	r, err := readers.Get(id)
	if err != nil {
		return err
	}
	how, err := receivingOf(lane, options, target)
	if err != nil {
		return err
	}
	got, err := r.ReceiveMessage(how, r.within(timeoutNS))
	if err != nil {
		return err
	}
	h := viewHandle{Received: got}
	if got.HasNoView() {
		err = h.listBare(message)
	} else {
		err = h.list(message, how.Target)
	}
	if err != nil {
		h.close()
		return err
	}
	message.Parts = h.listing.Address
	return giveView(&message.View, h)
}

func readerReceiveStream(id abi.Handle, lane int32, options *abi.Options, timeoutNS int64, out *abi.Handle) error {
	r, byCopy, err := receiver(id, options)
	if err != nil {
		return err
	}
	s, err := r.ReceiveStream(int(lane), byCopy, r.within(timeoutNS))
	return giveStream(out, s, err)
}

func viewReleasePart(id abi.Handle, part int64) error {
	return withView(id, func(v *channel.View) error {
		listed, err := v.ReleasePart(part)
		closeListed(listed)
		return err
	})
}
