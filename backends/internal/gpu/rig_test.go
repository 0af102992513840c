//go:build (cuda || rocm) && linux

package gpu_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"arrowdev/abi"
	"arrowdev/backends"
	_ "arrowdev/backends/cuda"
	"arrowdev/backends/internal/fakegpu"
	_ "arrowdev/backends/rocm"
)

const (
	root      = "../../.."
	fakesDir  = "build/fakegpu-go"
	blockSize = 4096
)

type gpuDevice interface {
	backends.Device
	backends.Opener
	backends.Current
	backends.EventImporter
	backends.StreamWaiter
	backends.Pinner
	backends.Fencer
	backends.Locator
	backends.PeerCopier
}

// rig is a backend on one face of the fake driver.
type rig struct {
	*testing.T
	backend  backends.Backend
	variable string
	fake     *fakegpu.Driver
	gpus     [2]gpuDevice
	streams  [2]backends.Stream
}

var buildFakes = sync.OnceValue(func() error {
	// Looking at the sources ties go test's cached result to them.
	sources, _ := filepath.Glob(root + "/conformance/fakes/gpu/*")
	for _, source := range sources {
		if _, err := os.Stat(source); err != nil {
			return err
		}
	}
	output, err := exec.Command("make", "-C", root, "-f", "conformance/fakes/gpu/fakegpu.mk", "FAKEGPU_DIR="+fakesDir, "fakegpu").CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
})

// onEachFace runs a test with both devices freshly reset and opened.
func onEachFace(t *testing.T, test func(r *rig)) {
	if err := buildFakes(); err != nil {
		t.Fatal(err)
	}
	for _, face := range [][2]string{{"cuda", "libcuda.so.1"}, {"rocm", "libamdhip64.so.6"}, {"rocm", "libamdhip64.so.7"}} {
		backend, builtIn := backends.Lookup(face[0])
		if !builtIn {
			continue
		}
		t.Run(face[1], func(t *testing.T) {
			path := filepath.Join(root, fakesDir, face[1])
			r := &rig{T: t, backend: backend, variable: "ARROWDEV_" + strings.ToUpper(backend.Name) + "_DRIVER"}
			t.Setenv(r.variable, path)
			r.fake = must(fakegpu.Load(path))
			defer r.finish()
			for i, device := range must(backend.Discover()) {
				r.gpus[i] = device.(gpuDevice)
				must(r.gpus[i].Open())
				r.streams[i] = must(device.NewStream())
			}
			test(r)
		})
	}
}

func (r *rig) finish() {
	r.fake.FailCall(0, 0)
	r.fake.AllowPeerAccess(true)
	r.fake.Reset(0)
	r.fake.Reset(1)
	if misuses := r.fake.TakeMisuses(); misuses != 0 {
		r.Errorf("the driver was misused %d times", misuses)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func (r *rig) expect(err error, status abi.Status, words string) {
	r.Helper()
	if abi.StatusOf(err) != status || err != nil && !strings.Contains(err.Error(), words) {
		r.Fatalf("got status %d (%v), want %d with %q", abi.StatusOf(err), err, status, words)
	}
}

func (r *rig) ok(err error) {
	r.Helper()
	r.expect(err, abi.StatusOK, "")
}

func (r *rig) equal(what string, got, want any) {
	r.Helper()
	if got != want {
		r.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func (r *rig) onDevice(gpu int) uintptr {
	return must(r.gpus[gpu].Allocate(r.gpus[gpu].Describe().Type, blockSize))
}

func (r *rig) pinned(gpu int, fill byte) uintptr {
	address := must(r.gpus[gpu].Allocate(r.gpus[gpu].Describe().Pinned, blockSize))
	for i := range blockSize {
		fakegpu.Bytes(address, blockSize)[i] = fill
	}
	return address
}

// page maps host memory that the driver does not know.
func (r *rig) page() (uintptr, int64) {
	page := must(unix.Mmap(-1, 0, os.Getpagesize(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_SHARED))
	r.Cleanup(func() { r.ok(unix.Munmap(page)) })
	return uintptr(unsafe.Pointer(&page[0])), int64(len(page))
}

func block(to, from uintptr) []backends.Range {
	return []backends.Range{{To: to, From: from, Size: blockSize}}
}

// stalledStream is another runtime's stream, with work pending.
func (r *rig) stalledStream(context int) uintptr {
	stream := r.fake.NewStream(context)
	r.fake.StallStream(stream, true)
	r.fake.Record(stream)
	return stream
}

func (r *rig) eventually(what string, condition func() bool) {
	r.Helper()
	for deadline := time.Now().Add(30 * time.Second); !condition(); time.Sleep(100 * time.Microsecond) {
		if time.Now().After(deadline) {
			r.Fatalf("timed out waiting for %s", what)
		}
	}
}

func (r *rig) await(event backends.Event) {
	r.Helper()
	r.eventually("an event", func() bool { return must(event.Done()) })
	r.ok(event.Close())
}

// lastByte downloads a block, after the work on the device's stream.
func (r *rig) lastByte(gpu int, address uintptr) byte {
	host := r.pinned(gpu, 0)
	must(r.gpus[gpu].Copy(r.streams[gpu], backends.DeviceToHost, block(host, address)))
	r.await(must(r.gpus[gpu].Record(r.streams[gpu])))
	return fakegpu.Bytes(host, blockSize)[blockSize-1]
}
