//go:build (cuda || rocm) && linux

package gpu_test

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"arrowdev/abi"
	"arrowdev/backends"
	"arrowdev/backends/internal/fakegpu"
)

func TestDevicesSayThatTheyAreFake(t *testing.T) {
	onEachFace(t, func(r *rig) {
		info := r.gpus[1].Describe()
		r.equal("id", info.ID, int64(1))
		r.equal("the model says fake", strings.Contains(info.Model, "fake"), true)
		r.equal("has managed memory", info.Managed != 0, r.backend.Name == "cuda")
	})
}

func TestAnUnusableDriverGivesItsReason(t *testing.T) {
	onEachFace(t, func(r *rig) {
		r.fake.FailCall(1, fakegpu.NoDevice)
		r.expect(errorOf(r.backend.Discover()), abi.StatusNoDevice, "finds no device")
		const notInitialized = 3
		r.fake.FailCall(1, notInitialized)
		r.expect(errorOf(r.backend.Discover()), abi.StatusNoDevice, "does not survive fork")
		r.Setenv(r.variable, "/nonexistent/driver.so")
		r.expect(errorOf(r.backend.Discover()), abi.StatusNoDevice, "/nonexistent/driver.so")
		r.Setenv(r.variable, "libc.so.6")
		r.expect(errorOf(r.backend.Discover()), abi.StatusNoDevice, "lacks")
	})
}

func TestADriverAlreadyLoadedIsPreferred(t *testing.T) {
	onEachFace(t, func(r *rig) {
		r.Setenv(r.variable, "")
		model := must(r.backend.Discover())[0].Describe().Model
		r.equal("the model says fake", strings.Contains(model, "fake"), true)
	})
}

func TestADriverStartedByAnotherProcessIsRefused(t *testing.T) {
	onEachFace(t, func(r *rig) {
		// What a child inherits from a parent whose id is 0.
		descriptor := must(unix.MemfdCreate("arrowdev."+r.backend.Name+".started-by.0", 0))
		mark := must(unix.Mmap(descriptor, 0, 1, unix.PROT_NONE, unix.MAP_PRIVATE))
		err := errorOf(r.backend.Discover())
		r.ok(unix.Munmap(mark))
		r.ok(unix.Close(descriptor))
		r.expect(err, abi.StatusNoDevice, "started in the parent process")
	})
}

func discoverCUDA(t *testing.T, variable string) error {
	path := os.Getenv(variable)
	backend, builtIn := backends.Lookup("cuda")
	if path == "" || !builtIn {
		t.Skip("make check-driver-headers installs NVIDIA's libraries and runs this")
	}
	t.Setenv("ARROWDEV_CUDA_DRIVER", path)
	// As root the driver would make /dev/nvidiactl. This thread ends with the test.
	runtime.LockOSThread()
	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		t.Fatal(err)
	}
	return errorOf(backend.Discover())
}

// Only a library that has every symbol gets as far as looking for a device.
func TestRealCUDADriverWithoutAGPUFindsNoDevice(t *testing.T) {
	if _, err := os.Stat("/proc/driver/nvidia"); err == nil {
		t.Skip("this machine has an NVIDIA GPU")
	}
	(&rig{T: t}).expect(discoverCUDA(t, "ARROWDEV_TEST_REAL_CUDA"), abi.StatusNoDevice, "installed but finds no device")
}

func TestRealCUDAStubIsNamed(t *testing.T) {
	(&rig{T: t}).expect(discoverCUDA(t, "ARROWDEV_TEST_CUDA_STUB"), abi.StatusNoDevice, "toolkit's stub")
}

func TestRealHIPRuntimeWithoutAGPUFindsNoDevice(t *testing.T) {
	path := os.Getenv("ARROWDEV_TEST_REAL_HIP")
	backend, builtIn := backends.Lookup("rocm")
	if path == "" || !builtIn {
		t.Skip("make check-driver-headers installs the real runtime and runs this")
	}
	if _, err := os.Stat("/dev/kfd"); err == nil {
		t.Skip("this machine has an AMD GPU")
	}
	t.Setenv("ARROWDEV_ROCM_DRIVER", path)
	(&rig{T: t}).expect(errorOf(backend.Discover()), abi.StatusNoDevice, "installed but finds no device")
}
