//go:build vulkan

package vulkan

// #include "calls.h"
import "C"

import (
	"sync"

	"arrowdev/abi"
	"arrowdev/backends"
	"arrowdev/backends/internal/hoststream"
)

// consumerQueue is the one VkQueue that a caller can name as its stream. Two
// timelines last as long as the device, so no event has anything to destroy:
// the queue raises marks, and the host raises releases.
type consumerQueue struct {
	device          *device
	handle, barrier C.uintptr_t
	pool            C.uint64_t
	marks, releases C.uint64_t

	mutex        sync.Mutex
	marked, held C.uint64_t
}

func (q *consumerQueue) open(d *device) error {
	q.device = d
	q.handle = C.advk_queue(d.handle, d.queues.consumer_family, 0)
	var marks, releases, pool C.uint64_t
	var barrier C.uintptr_t
	defer func() { q.marks, q.releases, q.pool, q.barrier = marks, releases, pool, barrier }()
	for _, timeline := range []*C.uint64_t{&marks, &releases} {
		if err := d.check("vkCreateSemaphore", C.advk_new_timeline(d.handle, timeline)); err != nil {
			return err
		}
	}
	if err := d.check("vkCreateCommandPool", C.advk_new_commands(d.handle, d.queues.consumer_family, &pool, &barrier)); err != nil {
		return err
	}
	return d.check("vkEndCommandBuffer", C.advk_record(barrier, 0, 0, C.VkBufferCopy{}))
}

// destroy undoes an open that failed.
func (q *consumerQueue) destroy(d *device) {
	C.advk_destroy_commands(d.handle, q.pool)
	C.advk_destroy_timeline(d.handle, q.marks)
	C.advk_destroy_timeline(d.handle, q.releases)
}

// submit sends a barrier in the batch made for the next value of counter.
func (q *consumerQueue) submit(queue backends.Stream, counter *C.uint64_t, batch func(C.uint64_t) C.struct_advk_batch) (value C.uint64_t, err error) {
	d := q.device
	if queue == 0 || C.uintptr_t(queue) != q.handle {
		return 0, abi.Errorf(abi.StatusInvalidArgument, "stream %#x is not the VkQueue that arrowdev gives out for vulkan:%d", queue, d.info.ID)
	}
	q.mutex.Lock()
	defer q.mutex.Unlock()
	*counter++
	return *counter, d.gate.Call(func() error { return d.check("vkQueueSubmit", C.advk_submit(q.handle, batch(*counter))) })
}

func (q *consumerQueue) Mark(queue backends.Stream) (hoststream.Event, error) {
	value, err := q.submit(queue, &q.marked, func(value C.uint64_t) C.struct_advk_batch {
		return C.struct_advk_batch{commands: q.barrier, signal: q.marks, signal_value: value}
	})
	if err != nil {
		return nil, err
	}
	return mark{q, value}, nil
}

func (q *consumerQueue) Hold(queue backends.Stream) (func(), error) {
	value, err := q.submit(queue, &q.held, func(value C.uint64_t) C.struct_advk_batch {
		return C.struct_advk_batch{commands: q.barrier, wait: q.releases, wait_value: value}
	})
	if err != nil {
		return nil, err
	}
	d := q.device
	return func() {
		d.gate.Release(func() {
			if err := d.check("vkSignalSemaphore", C.advk_signal(d.handle, q.releases, value)); err != nil {
				d.gate.Lose(err)
			}
		})
	}, nil
}

// mark is a point in the consumer's queue. Arrow has no way to carry it.
type mark struct {
	queue *consumerQueue
	value C.uint64_t
}

func (m mark) Done() (bool, error)     { return m.queue.device.reached(m.queue.marks, m.value, 0) }
func (m mark) SyncEvent() uintptr      { return 0 }
func (m mark) Close() error            { return nil }
func (m mark) Share() hoststream.Event { return m }
