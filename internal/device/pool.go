package device

import (
	"fmt"
	"math/bits"
	"sync"
	"sync/atomic"

	"arrowdev/abi"
	"arrowdev/backends"
	"arrowdev/backends/cpu"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/wait"
)

// Block is one allocation.
type Block struct {
	Address  uintptr
	Location Location
	size     int64
}

type class struct {
	memory abi.DeviceType
	size   int64
}

type pool struct {
	mu          sync.Mutex
	idle        map[class][]*Block
	size, limit int64
	// quarantine holds the blocks that some consumer may still be using, on a stream that we do not know.
	quarantine       []*Block
	quarantinedBytes int64
	// returning counts released blocks that are neither idle nor freed yet.
	returning atomic.Int64
}

func defaultPoolLimit(memoryBytes int64) int64 {
	if memoryBytes == 0 {
		return 256 << 20
	}
	return min(memoryBytes/8, 4<<30)
}

// roundUp gives eight sizes to each doubling, so that similar batches share blocks.
func roundUp(size int64) int64 {
	return address.AlignUp(max(size, 1), max(256, int64(1)<<bits.Len64(uint64(size))>>4))
}

// Allocate returns a block of at least size bytes. When the device is full it
// empties the pool, and waits for memory that awaits an event, before it gives up.
func (p Location) Allocate(size int64, w wait.Wait) (*Block, error) {
	d := p.Device
	if err := d.Ready(); err != nil {
		return nil, err
	}
	// For a device's own memory, the copy that fills it finds out about a reset.
	if p.OnHost() {
		if err := d.Intact(); err != nil {
			return nil, err
		}
	}
	c := class{p.Type, roundUp(size)}
	block, err := d.obtain(c)
	if abi.StatusOf(err) == abi.StatusNoMemory {
		err = w.Until("released memory on "+p.String(), func() (bool, error) {
			d.endQuarantine()
			Sweep()
			settled := d.backlog.isEmpty() && d.pool.returning.Load() == 0
			if block, err = d.obtain(c); abi.StatusOf(err) != abi.StatusNoMemory {
				return true, err
			}
			if d.shrinkPool(0) == 0 && settled {
				return true, p.shortage(size, err)
			}
			return false, nil
		})
	}
	if err != nil {
		return nil, err
	}
	d.Counters.Add(abi.CounterLiveBytes, block.size)
	return block, nil
}

func (p Location) shortage(size int64, cause error) error {
	err := abi.AsError(fmt.Errorf("%v has no room for %d bytes beside the %d that live arrays hold: %w",
		p, size, p.Device.Counters[abi.CounterLiveBytes].Load(), cause))
	if p.Type != abi.DeviceCPU {
		err.Reason = abi.ReasonOutOfDeviceMemory
	}
	return err
}

func (d *Device) obtain(c class) (*Block, error) {
	d.pool.mu.Lock()
	var block *Block
	idle := d.pool.idle[c]
	if len(idle) > 0 {
		block = idle[len(idle)-1]
		d.pool.idle[c], d.pool.size = idle[:len(idle)-1], d.pool.size-c.size
	}
	// Asking as the last block goes gives the others time to return before the next is needed.
	wanted := len(idle) <= 1 && d.pool.crowded()
	d.pool.mu.Unlock()
	if wanted {
		d.endQuarantine()
	}
	if block != nil {
		d.Counters.Add(abi.CounterPooledBytes, -c.size)
		return block, nil
	}
	at, err := d.driver.Allocate(c.memory, c.size)
	if err != nil {
		return nil, d.check(err)
	}
	return &Block{Address: at, Location: d.Location(c.memory), size: c.size}, nil
}

// Release gives the block back. Our own work on it must be done. If a
// consumer's may not be, it is reused only after that too, or else not at all.
func (b *Block) Release(maybeInUse bool) {
	d := b.Location.Device
	d.Counters.Add(abi.CounterLiveBytes, -b.size)
	d.Counters.Add(abi.CounterPooledBytes, b.size)
	d.pool.returning.Add(1)
	switch {
	case !maybeInUse || b.Location.Type == abi.DeviceCPU || d.Lost() != nil:
		b.recycle()
	case d.Fences():
		b.quarantine()
	case d.SharesStream:
		d.afterWork(backends.Stream(d.native.Stream), b.size, b.free)
	default:
		b.free()
	}
}

func (b *Block) recycle() {
	d := b.Location.Device
	d.pool.mu.Lock()
	keep := b.size <= d.pool.limit && d.Lost() == nil && (b.Location.Type != abi.DeviceCPU || b.size >= cpu.MappedFrom)
	var evicted []*Block
	if keep {
		// Sizes change over a job's life, so old blocks make way for the new one.
		evicted = d.pool.evict(d.pool.limit - d.pool.quarantinedBytes - b.size)
		if d.pool.idle == nil {
			d.pool.idle = map[class][]*Block{}
		}
		c := class{b.Location.Type, b.size}
		d.pool.idle[c], d.pool.size = append(d.pool.idle[c], b), d.pool.size+b.size
		d.pool.returning.Add(-1)
	} else {
		evicted = append(evicted, b)
	}
	d.pool.mu.Unlock()
	for _, block := range evicted {
		block.free()
	}
}

// free hands a returning block to the driver, which may wait for the device.
func (b *Block) free() {
	d := b.Location.Device
	work := func() {
		defer d.pool.returning.Add(-1)
		d.released(d.driver.Free(b.Location.Type, b.Address))
		d.Counters.Add(abi.CounterPooledBytes, -b.size)
		d.backlog.returns.Add(1)
	}
	if b.Location.Type == abi.DeviceCPU {
		work()
	} else {
		Spawn(work)
	}
}

// evict takes idle blocks out until at most size bytes are left.
func (p *pool) evict(size int64) (evicted []*Block) {
	if p.size <= size {
		return nil
	}
	for c, idle := range p.idle {
		for len(idle) > 0 && p.size > size {
			evicted, idle, p.size = append(evicted, idle[0]), idle[1:], p.size-c.size
		}
		p.idle[c] = idle
		if len(idle) == 0 {
			delete(p.idle, c)
		}
	}
	p.returning.Add(int64(len(evicted)))
	return evicted
}

func (d *Device) shrinkPool(size int64) int {
	d.pool.mu.Lock()
	evicted := d.pool.evict(size)
	d.pool.mu.Unlock()
	for _, block := range evicted {
		block.free()
	}
	return len(evicted)
}

// LimitPool caps the idle bytes that are kept.
func (d *Device) LimitPool(limit int64) {
	d.pool.mu.Lock()
	d.pool.limit = limit
	over := d.pool.quarantinedBytes > limit
	d.pool.mu.Unlock()
	if over {
		d.endQuarantine()
	}
	d.shrinkPool(limit)
}

// TrimPool frees the idle blocks, and those in quarantine as they leave it.
func (d *Device) TrimPool(w wait.Wait) error {
	return w.Until("released memory on "+d.String(), func() (bool, error) {
		d.endQuarantine()
		Sweep()
		settled := d.pool.returning.Load() == 0
		return d.shrinkPool(0) == 0 && settled, nil
	})
}
