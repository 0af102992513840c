//go:build vulkan

package vulkan

// #include "calls.h"
import "C"

import (
	"sync"
	"time"

	"arrowdev/abi"
	"arrowdev/backends"
)

const stagingBytes = 8 << 20

// place is one end of a copy. It has a host address, a buffer, or both.
type place struct {
	host   uintptr
	buffer C.uint64_t
	offset int64
}

func (p place) plus(bytes int64) place {
	if p.host != 0 {
		p.host += uintptr(bytes)
	}
	p.offset += bytes
	return p
}

func (d *device) resolve(address uintptr, size int64, onDevice bool) (place, error) {
	if !onDevice {
		return place{host: address}, nil
	}
	span, known := d.buffers.Find(address)
	if !known || !span.Holds(address, size) {
		return place{}, abi.Errorf(abi.StatusDeviceError,
			"%d bytes at %#x are not inside a buffer of vulkan:%d; allocate Vulkan arrays through arrowdev", size, address, d.info.ID)
	}
	return place{host: uintptr(span.Value.mapped), buffer: span.Value.buffer}.plus(int64(address - span.Base)), nil
}

func (d *device) Copy(stream backends.Stream, direction backends.Direction, ranges []backends.Range) (int, error) {
	type step struct {
		to, from place
		size     int64
	}
	steps := make([]step, len(ranges))
	for i, r := range ranges {
		to, err := d.resolve(r.To, r.Size, direction != backends.DeviceToHost)
		if err != nil {
			return 0, err
		}
		from, err := d.resolve(r.From, r.Size, direction != backends.HostToDevice)
		if err != nil {
			return 0, err
		}
		steps[i] = step{to, from, r.Size}
	}
	err := d.Run(stream, func() error {
		for _, s := range steps {
			if err := d.copyNow(s.to, s.from, s.size); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	return len(ranges), nil
}

func (d *device) copyNow(to, from place, size int64) error {
	if !d.staged {
		return d.Move(backends.Range{To: to.host, From: from.host, Size: size})
	}
	q := &d.staging
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if to.host == 0 && from.host == 0 {
		return q.copy(d, to, from, size)
	}
	for done := int64(0); done < size; done += stagingBytes {
		if err := q.stage(d, to.plus(done), from.plus(done), min(stagingBytes, size-done)); err != nil {
			return err
		}
	}
	return nil
}

// stagingQueue copies to and from memory that the host does not map.
type stagingQueue struct {
	mutex               sync.Mutex
	handle, commands    C.uintptr_t
	pool                C.uint64_t
	timeline, submitted C.uint64_t
	buffer              C.struct_advk_buffer
}

func (q *stagingQueue) open(d *device) (err error) {
	q.handle = C.advk_queue(d.handle, d.queues.staging_family, d.queues.staging_index)
	if err := d.check("vkCreateSemaphore", C.advk_new_timeline(d.handle, &q.timeline)); err != nil {
		return err
	}
	if err := d.check("vkCreateCommandPool", C.advk_new_commands(d.handle, d.queues.staging_family, &q.pool, &q.commands)); err != nil {
		return err
	}
	q.buffer, err = d.newBuffer(stagingBytes, hostVisible)
	return err
}

// destroy undoes an open that failed, which has made no buffer.
func (q *stagingQueue) destroy(d *device) {
	C.advk_destroy_commands(d.handle, q.pool)
	C.advk_destroy_timeline(d.handle, q.timeline)
	*q = stagingQueue{}
}

func (q *stagingQueue) stage(d *device, to, from place, size int64) error {
	middle := place{host: uintptr(q.buffer.mapped), buffer: q.buffer.buffer}
	if from.host != 0 {
		if err := d.Move(backends.Range{To: middle.host, From: from.host, Size: size}); err != nil {
			return err
		}
		return q.copy(d, to, middle, size)
	}
	if err := q.copy(d, middle, from, size); err != nil {
		return err
	}
	return d.Move(backends.Range{To: to.host, From: middle.host, Size: size})
}

// copy runs one buffer-to-buffer copy to its end, or until the device is lost.
func (q *stagingQueue) copy(d *device, to, from place, size int64) error {
	q.submitted++
	err := d.gate.Call(func() error {
		region := C.VkBufferCopy{srcOffset: C.VkDeviceSize(from.offset), dstOffset: C.VkDeviceSize(to.offset), size: C.VkDeviceSize(size)}
		if err := d.check("vkEndCommandBuffer", C.advk_record(q.commands, to.buffer, from.buffer, region)); err != nil {
			return err
		}
		return d.check("vkQueueSubmit", C.advk_submit(q.handle, C.struct_advk_batch{commands: q.commands, signal: q.timeline, signal_value: q.submitted}))
	})
	for done := false; !done && err == nil; {
		done, err = d.reached(q.timeline, q.submitted, C.uint64_t(100*time.Millisecond))
	}
	return err
}
