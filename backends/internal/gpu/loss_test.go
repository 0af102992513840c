//go:build (cuda || rocm) && linux

package gpu_test

import (
	"errors"
	"testing"

	"arrowdev/abi"
	"arrowdev/backends"
	"arrowdev/backends/internal/fakegpu"
)

func (r *rig) live() [3]int64 {
	return [3]int64{r.fake.Count(fakegpu.LiveAllocations), r.fake.Count(fakegpu.LivePins), r.fake.Count(fakegpu.LiveEvents)}
}

func TestAStickyErrorLosesOneDeviceForGood(t *testing.T) {
	onEachFace(t, func(r *rig) {
		gpu, stream := r.gpus[0], backends.Stream(r.stalledStream(0))
		before := r.live()
		host, event := r.pinned(0, 0), must(gpu.Record(stream))
		r.fake.Lose(0, fakegpu.IllegalAddress)
		r.expect(errorOf(event.Done()), abi.StatusDeviceLost, "code 700")
		r.expect(event.Close(), abi.StatusDeviceLost, "")
		r.expect(gpu.Free(gpu.Describe().Pinned, host), abi.StatusDeviceLost, "")
		r.equal("live", r.live(), before)
		r.fake.Reset(0)
		r.expect(errorOf(gpu.NewStream()), abi.StatusDeviceLost, "code 700")
		r.lastByte(1, r.onDevice(1))
	})
}

// The rig fails any test that hands the driver a destroyed object.
func TestAResetIsNoticedBeforeAnythingDestroyedIsUsed(t *testing.T) {
	for name, first := range map[string]func(gpuDevice, backends.Stream, backends.Event, uintptr) error{
		"query":  func(_ gpuDevice, _ backends.Stream, e backends.Event, _ uintptr) error { return errorOf(e.Done()) },
		"close":  func(_ gpuDevice, _ backends.Stream, e backends.Event, _ uintptr) error { return e.Close() },
		"record": func(d gpuDevice, s backends.Stream, _ backends.Event, _ uintptr) error { return errorOf(d.Record(s)) },
		"wait":   func(d gpuDevice, s backends.Stream, e backends.Event, _ uintptr) error { return d.StreamWait(s, e) },
		"free": func(d gpuDevice, _ backends.Stream, _ backends.Event, a uintptr) error {
			return d.Free(d.Describe().Type, a)
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEachFace(t, func(r *rig) {
				address, event := r.onDevice(0), must(r.gpus[0].Record(r.streams[0]))
				r.fake.Reset(0)
				r.expect(first(r.gpus[0], r.streams[0], event, address), abi.StatusDeviceLost, "reset")
			})
		})
	}
}

func TestAnotherDevicesEndIsNotOurs(t *testing.T) {
	onEachFace(t, func(r *rig) {
		from, event := r.onDevice(0), must(r.gpus[0].Record(r.streams[0]))
		host, size := r.page()
		r.ok(r.gpus[0].Pin(host, size))
		r.ok(r.gpus[1].Pin(host, size))
		r.fake.Lose(0, fakegpu.IllegalAddress)
		r.expect(errorOf(must(r.gpus[1].ImportEvent(event.SyncEvent())).Done()), abi.StatusDeviceError, "code 700")
		r.fake.Reset(0)
		r.expect(r.gpus[1].StreamWait(r.streams[1], event), abi.StatusUnsupported, "lost")
		r.expect(errorOf(r.gpus[1].CopyPeer(r.streams[1], r.gpus[0], block(r.onDevice(1), from))), abi.StatusUnsupported, "lost")
		r.ok(r.gpus[0].Unpin(host))
		r.ok(r.gpus[1].Unpin(host))
		r.lastByte(1, r.onDevice(1))
	})
}

func (r *rig) upload(host uintptr, size int64) (err error) {
	gpu, memory := r.gpus[0], r.gpus[0].Describe().Type
	if err := gpu.Pin(host, size); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, gpu.Unpin(host)) }()
	device, err := gpu.Allocate(memory, blockSize)
	if err != nil {
		return err
	}
	defer func() {
		r.fake.Settle()
		err = errors.Join(err, gpu.Free(memory, device))
	}()
	if _, err := gpu.Copy(r.streams[0], backends.HostToDevice, block(device, host)); err != nil {
		return err
	}
	event, err := gpu.Record(r.streams[0])
	if err != nil {
		return err
	}
	return errors.Join(errorOf(event.Done()), event.Close())
}

func TestFailingEachDriverCallLeaksNothing(t *testing.T) {
	onEachFace(t, func(r *rig) {
		host, size := r.page()
		before, failures := r.live(), 0
		for nth := int64(1); ; nth++ {
			r.fake.FailCall(nth, fakegpu.UnknownError)
			err := r.upload(host, size)
			r.equal("live", r.live(), before)
			if r.fake.FailCall(0, 0) {
				r.ok(err)
				break
			}
			// A clean-up that failed before it began is tried again.
			if err != nil {
				r.expect(err, abi.StatusDeviceError, "code 999")
				failures++
			}
		}
		r.equal("at least one failure for each of eight operations", failures >= 8, true)
	})
}

func TestOpenCanBeTriedAgainAfterEachFailure(t *testing.T) {
	onEachFace(t, func(r *rig) {
		for nth := int64(1); ; nth++ {
			gpu, before := must(r.backend.Discover())[0].(gpuDevice), r.fake.Count(fakegpu.LiveAllocations)
			r.fake.FailCall(nth, fakegpu.UnknownError)
			_, err := gpu.Open()
			if r.fake.FailCall(0, 0) {
				r.ok(err)
				return
			}
			r.expect(err, abi.StatusDeviceError, "cannot start")
			must(gpu.Open())
			r.equal("witnesses", r.fake.Count(fakegpu.LiveAllocations)-before, int64(1))
		}
	})
}
