package share

import (
	"bufio"
	"slices"

	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/channel"
	"arrowdev/internal/columnar/contents"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/columnar/pack"
	"arrowdev/internal/device"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/memcopy"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/transfer"
	"arrowdev/internal/wire"
)

// builder writes a store from its first item to its last. It keeps only the index.
type builder struct {
	file *growingFile
	// out remembers its first error, so only the last of a run of writes is checked.
	out     *bufio.Writer
	index   []abi.ShareItem
	encoder wire.Encoder
}

func newBuilder(name string) *builder {
	b := &builder{file: newGrowingFile(newLabel(name))}
	b.out, b.encoder.SelfContained = bufio.NewWriterSize(b.file, 256<<10), true
	b.encoder.Init(nil)
	return b
}

func (b *builder) end() int64 { return b.file.size + int64(b.out.Buffered()) }

func (b *builder) write(bytes []byte) error {
	_, err := b.out.Write(bytes)
	return err
}

var padding [pack.DefaultAlignment]byte

func (b *builder) padTo(offset int64) { _ = b.write(padding[:offset-b.end()]) }

// begin returns the offset of an item. One that will be copied when it is read needs no alignment here.
func (b *builder) begin(size int64) (offset int64, err error) {
	if size >= leastMapped {
		b.padTo(address.AlignUp(b.end(), pack.DefaultAlignment))
	}
	if size > bytesPerReading {
		err = b.file.checkRoom(size)
	}
	return b.end(), err
}

// add appends an item. The bytes that a failure leaves behind belong to no item.
func (b *builder) add(mark abi.Mark, parts []channel.Part, w wait.Wait) error {
	if mark == abi.MarkBatch {
		mark = abi.MarkNone
	}
	unlike := func(p channel.Part) bool { return p.Array == nil || !p.Array.Layout.Equal(parts[0].Array.Layout) }
	switch {
	case mark == abi.MarkTable && (len(parts) == 0 || slices.ContainsFunc(parts, unlike)):
		return abi.Errorf(abi.StatusInvalidArgument, "a table's parts must be one or more arrays of one layout")
	case mark != abi.MarkTable && mark != abi.MarkNone:
		return abi.Errorf(abi.StatusInvalidArgument, "an item cannot have mark %d", mark)
	case len(parts) == 1 && parts[0].Type == abi.PartTypeBytes && parts[0].Array == nil && parts[0].Name == "":
		return b.addBytes(&parts[0].Part)
	}
	b.encoder.Begin(wire.Head{Mark: mark}, nil)
	for k := range parts {
		if err := b.plan(&parts[k], w); err != nil {
			return err
		}
	}
	return b.addPlanned()
}

func (b *builder) addBytes(part *wire.Part) error {
	offset, err := b.begin(part.Size)
	if err == nil {
		err = b.write(address.Bytes(part.Address, part.Size))
	}
	if err == nil {
		b.index = append(b.index, abi.ShareItem{Offset: offset, Size: part.Size, Hint: int64(part.Hint)})
	}
	return err
}

// plan describes a part, and plans the copy of its buffers.
func (b *builder) plan(p *channel.Part, w wait.Wait) error {
	e := &b.encoder
	if p.Array != nil {
		if err := bringToHost(&p.Array, w); err != nil {
			return err
		}
		data := &p.Array.Data
		return e.AddArray(&p.Part, data, func(skip []int) (layout.Data, error) { return e.Plan.Add(contents.Reader{Data: data}, skip) }, nil)
	}
	if p.Resident != nil {
		if err := bringToHost(&p.Resident, w); err != nil {
			return err
		}
		p.Address = p.Resident.Nodes[0].Buffers[1]
	}
	var planned uintptr
	if p.Type == abi.PartTypeBytes || p.Type == abi.PartTypeTensor {
		planned = e.Plan.AddBytes(p.Address, p.Size, false)
	}
	e.Add(&p.Part, planned)
	return nil
}

// bringToHost waits for an array, and replaces the reference with one to a copy if it is on a device.
func bringToHost(a **array.Array, w wait.Wait) error {
	if !(*a).Location.OnHost() {
		downloaded, err := transfer.Copy(*a, transfer.Target{Location: device.Host()}, w)
		if err != nil {
			return err
		}
		(*a).Release()
		*a = downloaded
	}
	return (*a).Wait(w)
}

// addPlanned writes the encoder's slab, and then its description.
func (b *builder) addPlanned() error {
	e := &b.encoder
	size := e.End()
	offset, err := b.begin(size)
	if err != nil {
		return err
	}
	for _, step := range e.Plan.Ops {
		b.padTo(offset + step.To)
		if err := b.write(bytesOf(&step)); err != nil {
			return err
		}
	}
	slab := e.Plan.Size()
	b.padTo(offset + slab)
	// Store puts the description just after the slab, which is not in memory here.
	description := heapBytes(size - slab)
	index := e.Store(0, address.Of(description)-uintptr(slab))
	if err := b.write(description); err != nil {
		return err
	}
	b.index = append(b.index, abi.ShareItem{Offset: offset, Size: size, Hint: index})
	return nil
}

// bytesOf returns what a step of a plan writes.
func bytesOf(step *pack.Op) []byte {
	if step.Verbatim() {
		return address.Bytes(step.From, step.Size)
	}
	bytes := heapBytes(step.Size)
	step.Run(address.Of(bytes), memcopy.Job{})
	return bytes
}

// heapBytes returns aligned memory that is never on a goroutine's stack, so that its address stays valid.
//
//go:noinline
func heapBytes(size int64) []byte { return address.Recast[byte](make([]int64, (size+7)/8))[:size] }

// finish writes the index, seals the file and hands it over to a store.
func (b *builder) finish(tag uint64) (*Store, error) {
	b.padTo(address.AlignUp(b.end(), 8))
	_ = b.write(address.Recast[byte](b.index))
	_ = b.write(address.Recast[byte]([]trailer{{items: int64(len(b.index)), tag: tag, magic: magic}}))
	if err := b.out.Flush(); err != nil {
		return nil, err
	}
	if err := seal(b.file.fd); err != nil {
		return nil, systemError(err, "seal shared data")
	}
	fd := b.file.fd
	b.file.fd = -1
	return newStore(fd)
}
