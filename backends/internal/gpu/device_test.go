//go:build (cuda || rocm) && linux

package gpu_test

import (
	"runtime"
	"sync"
	"testing"
	"unsafe"

	"arrowdev/abi"
	"arrowdev/backends"
	"arrowdev/backends/internal/fakegpu"
)

func handleOf(event backends.Event) uintptr {
	return *(*uintptr)(unsafe.Pointer(&fakegpu.Bytes(event.SyncEvent(), 8)[0]))
}

func TestBytesGoUpAcrossAndDown(t *testing.T) {
	onEachFace(t, func(r *rig) {
		gpu, host, first, second := r.gpus[1], r.pinned(1, 0xAB), r.onDevice(1), r.onDevice(1)
		before := r.fake.Count(fakegpu.BytesToDevice)
		parts := []backends.Range{{To: first, From: host, Size: 96}, {To: first + 96, From: host + 96, Size: blockSize - 96}}
		r.equal("enqueued", must(gpu.Copy(r.streams[1], backends.HostToDevice, parts)), 2)
		must(gpu.Copy(r.streams[1], backends.DeviceToDevice, block(second, first)))
		r.equal("byte", r.lastByte(1, second), byte(0xAB))
		r.equal("bytes up", r.fake.Count(fakegpu.BytesToDevice)-before, int64(blockSize))
	})
}

func TestAFailedCopySaysHowManyRangesWentBeforeIt(t *testing.T) {
	onEachFace(t, func(r *rig) {
		host, device := r.pinned(0, 1), r.onDevice(0)
		ranges := append(block(device, host), backends.Range{To: device + 1, From: host, Size: blockSize})
		enqueued, err := r.gpus[0].Copy(r.streams[0], backends.HostToDevice, ranges)
		r.expect(err, abi.StatusDeviceError, "cannot copy")
		r.equal("enqueued", enqueued, 1)
		r.equal("misuses", r.fake.TakeMisuses(), int64(1))
	})
}

func TestTheCallersContextIsLeftAsItWas(t *testing.T) {
	onEachFace(t, func(r *rig) {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer r.fake.SelectContext(-1)
		r.fake.SelectContext(1)
		r.lastByte(0, r.onDevice(0))
		r.fake.FailCall(2, fakegpu.UnknownError)
		r.expect(errorOf(r.gpus[0].NewStream()), abi.StatusDeviceError, "999")
		r.equal("context", r.fake.CurrentContext(), 1)
		r.equal("current", [2]bool{r.gpus[0].Current(), r.gpus[1].Current()}, [2]bool{false, true})
	})
}

func TestAShortageIsRecoverable(t *testing.T) {
	onEachFace(t, func(r *rig) {
		r.fake.LimitMemory(0, 2*blockSize)
		defer r.fake.LimitMemory(0, -1)
		r.expect(errorOf(r.gpus[0].Allocate(r.gpus[0].Describe().Type, 1<<20)), abi.StatusNoMemory, "1048576 bytes")
		r.onDevice(0)
	})
}

func TestAnEventIsAHandleBehindOnePointerAndFiresAfterItsStream(t *testing.T) {
	onEachFace(t, func(r *rig) {
		stream := r.stalledStream(0)
		event := must(r.gpus[0].Record(backends.Stream(stream)))
		handle := handleOf(event)
		r.fake.Settle()
		r.equal("done", must(event.Done()), false)
		r.equal("state", r.fake.EventState(handle), 0)

		borrowed := must(r.gpus[0].ImportEvent(event.SyncEvent()))
		r.ok(r.gpus[1].StreamWait(r.streams[1], borrowed))
		r.ok(borrowed.Close())
		after := must(r.gpus[1].Record(r.streams[1]))
		r.fake.Settle()
		r.equal("the waiting stream ran", must(after.Done()), false)

		r.fake.StallStream(stream, false)
		r.await(after)
		r.await(event)
		r.equal("state after Close", r.fake.EventState(handle), -1)
	})
}

func TestAPointerToANullEventIsRefused(t *testing.T) {
	onEachFace(t, func(r *rig) {
		r.expect(errorOf(r.gpus[0].ImportEvent(r.pinned(0, 0))), abi.StatusInvalidData, "NULL")
	})
}

func TestDefaultStreamsWorkAndForeignOnesAreRefusedBeforeAnyCopy(t *testing.T) {
	onEachFace(t, func(r *rig) {
		for stream := range backends.Stream(3) {
			r.await(must(r.gpus[1].Record(stream)))
		}
		enqueued, err := r.gpus[0].Copy(r.streams[1], backends.HostToDevice, block(r.onDevice(0), r.pinned(0, 0)))
		r.expect(err, abi.StatusInvalidArgument, "another device or context")
		r.equal("enqueued", enqueued, 0)
		r.expect(errorOf(r.gpus[0].Record(r.streams[1])), abi.StatusInvalidArgument, "another device or context")
	})
}

func TestLocateNamesEachKindOfMemory(t *testing.T) {
	onEachFace(t, func(r *rig) {
		info, address := r.gpus[1].Describe(), r.onDevice(1)
		want := backends.Location{Memory: info.Type, ID: 1}
		if r.backend.Name == "cuda" {
			want.Context, want.Base, want.Size = must(r.gpus[1].Open()).Context, address, blockSize
			managed := must(r.gpus[0].Locate(must(r.gpus[1].Allocate(info.Managed, 1))))
			r.equal("managed", managed.Memory, info.Managed)
		}
		r.equal("device", must(r.gpus[0].Locate(address+7)), want)
		pinned := must(r.gpus[0].Locate(r.pinned(1, 0)))
		r.equal("pinned", pinned.Memory, info.Pinned)
		r.equal("its context", pinned.Context, uintptr(0))
		plain, _ := r.page()
		r.equal("plain", must(r.gpus[0].Locate(plain)), backends.Location{})
	})
}

func TestOneRangeIsPinnedForTwoDevicesUntilBothAreDone(t *testing.T) {
	onEachFace(t, func(r *rig) {
		host, size := r.page()
		r.ok(r.gpus[0].Pin(host, size))
		r.ok(r.gpus[1].Pin(host, size))
		r.ok(r.gpus[0].Unpin(host))
		pageable, device := r.fake.Count(fakegpu.PageableCopies), r.onDevice(1)
		fakegpu.Bytes(host, blockSize)[blockSize-1] = 7
		must(r.gpus[1].Copy(r.streams[1], backends.HostToDevice, block(device, host)))
		r.equal("byte", r.lastByte(1, device), byte(7))
		r.equal("pageable copies", r.fake.Count(fakegpu.PageableCopies), pageable)
		r.ok(r.gpus[1].Unpin(host))
		r.equal("pins", r.fake.Count(fakegpu.LivePins), int64(0))
	})
}

func TestPeerCopiesNeedPeerAccess(t *testing.T) {
	onEachFace(t, func(r *rig) {
		from, to := r.onDevice(0), r.onDevice(1)
		must(r.gpus[0].Copy(r.streams[0], backends.HostToDevice, block(from, r.pinned(0, 9))))
		r.fake.Settle()
		r.fake.AllowPeerAccess(false)
		r.expect(errorOf(r.gpus[1].CopyPeer(r.streams[1], r.gpus[0], block(to, from))), abi.StatusUnsupported, "no peer access")
		r.fake.AllowPeerAccess(true)
		before := r.fake.Count(fakegpu.BytesOnDevice)
		must(r.gpus[1].CopyPeer(r.streams[1], r.gpus[0], block(to, from)))
		r.equal("byte", r.lastByte(1, to), byte(9))
		r.equal("bytes across", r.fake.Count(fakegpu.BytesOnDevice)-before, int64(blockSize))
	})
}

func TestAFenceWaitsForOtherRuntimesWithoutBlocking(t *testing.T) {
	onEachFace(t, func(r *rig) {
		stream, before := r.stalledStream(0), r.fake.Count(fakegpu.Fences)
		first := must(r.gpus[0].Fence())
		r.eventually("the first fence to begin", func() bool { return r.fake.Count(fakegpu.Fences) > before })
		later := r.stalledStream(0)
		second := must(r.gpus[0].Fence())
		r.equal("first", must(first.Done()), false)
		r.fake.StallStream(stream, false)
		r.await(first)
		r.equal("second", must(second.Done()), false)
		r.fake.StallStream(later, false)
		r.await(second)
	})
}

func TestAGraphCaptureSurvivesOurWork(t *testing.T) {
	onEachFace(t, func(r *rig) {
		r.fake.BeginCapture(0)
		address := r.onDevice(0)
		r.lastByte(0, address)
		r.ok(r.gpus[0].Free(r.gpus[0].Describe().Type, address))
		r.expect(errorOf(r.gpus[0].Fence()), abi.StatusUnsupported, "capturing")
		r.equal("survived", r.fake.EndCapture(0), true)
		r.await(must(r.gpus[0].Fence()))
	})
}

func TestManyGoroutinesShareTheDevices(t *testing.T) {
	onEachFace(t, func(r *rig) {
		var group sync.WaitGroup
		for worker := range 8 {
			group.Go(func() {
				gpu := worker % 2
				device := r.onDevice(gpu)
				for round := range 10 {
					value := byte(worker*10 + round)
					must(r.gpus[gpu].Copy(r.streams[gpu], backends.HostToDevice, block(device, r.pinned(gpu, value))))
					r.await(must(r.gpus[gpu].Fence()))
					if got := r.lastByte(gpu, device); got != value {
						r.Errorf("got %d, want %d", got, value)
					}
				}
			})
		}
		group.Wait()
	})
}
