//go:build metal

package metal

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"arrowdev/abi"
	"arrowdev/backends"
	"arrowdev/backends/internal/contract"
)

func TestMain(m *testing.M) {
	if err := runOnFake(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runOnFake(m *testing.M) error {
	folder, err := os.MkdirTemp("", "fakemetal")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	fake := filepath.Join(folder, "libfakemetal.so")
	if output, err := exec.Command("cc", "-shared", "-fPIC", "-pthread", "-o", fake, "../../conformance/fakes/metal/fakemetal.c").CombinedOutput(); err != nil {
		return fmt.Errorf("building the fake: %w\n%s", err, output)
	}
	if err := os.Setenv("ARROWDEV_METAL_DRIVER", fake); err != nil {
		return err
	}
	m.Run()
	return nil
}

func control(t *testing.T, function string, argument uintptr) uintptr {
	t.Helper()
	return contract.Call(t, "metal", "", "fakemetal_"+function, argument, 0)
}

// open also checks, when the test ends, that nothing was misused or leaked.
func open(t *testing.T) contract.Subject {
	s := contract.Open(t, "metal")
	t.Cleanup(func() {
		contract.Eventually(t, "every object is released", func() bool { return control(t, "live_objects", 0) == 0 })
		control(t, "set_removed", 0)
		if count := control(t, "violations", 0); count != 0 {
			t.Errorf("the fake saw %d misuses", count)
		}
	})
	var release func()
	s.Stall = func(t *testing.T) func() {
		var err error
		release, err = s.Device.(*device).Hold(backends.Stream(s.Native.Stream))
		contract.Must(t, err)
		return release
	}
	s.Lose = func(t *testing.T) {
		control(t, "set_removed", 1)
		release()
	}
	return s
}

func TestContract(t *testing.T) { contract.Run(t, open) }

func TestAMissingDriverIsNamed(t *testing.T) {
	contract.MissingDriver(t, "metal", "ARROWDEV_METAL_DRIVER")
}

func TestWholePagesAreWrappedWhereTheyLie(t *testing.T) {
	s := open(t)
	d, page := s.Device.(*device), int64(os.Getpagesize())
	_, address := contract.Host(t, 2*page)
	contract.Fails(t, d.Pin(address+64, page), abi.StatusUnsupported)
	contract.Must(t, d.Pin(address, 2*page))
	contract.Fails(t, d.Pin(address+uintptr(page), page), abi.StatusUnsupported)
	at, err := d.Locate(address + uintptr(page))
	contract.Must(t, err)
	if contents := object(at.Handle).send("contents"); contents != address {
		t.Errorf("the MTLBuffer starts at %#x, want %#x", contents, address)
	}
	contract.Must(t, d.Unpin(address))
}

func TestOnlyACallersQueueGivesASyncEvent(t *testing.T) {
	s := open(t)
	ours := s.Event(t, s.Stream(t))
	if ours.SyncEvent() != 0 {
		t.Error("nanoarrow would refuse the event of our own stream")
	}
	resume := s.Stall(t)
	theirs := s.Event(t, backends.Stream(s.Native.Stream))
	imported, err := s.Device.(backends.EventImporter).ImportEvent(theirs.SyncEvent())
	contract.Must(t, err)
	contract.Must(t, theirs.Close())
	if done, err := imported.Done(); done || err != nil {
		t.Errorf("before its queue ran, Done gave %v, %v", done, err)
	}
	resume()
	contract.Must(t, contract.Await(t, imported))
}

func TestObjectsOfTheWrongClassAreRefused(t *testing.T) {
	s := open(t)
	_, err := s.Device.(backends.EventImporter).ImportEvent(s.Native.Stream)
	contract.Fails(t, err, abi.StatusUnsupported)
	_, err = s.Record(backends.Stream(s.Native.Context))
	contract.Fails(t, err, abi.StatusInvalidArgument)
}

func TestAWaitThatMetalGaveUpOnLosesTheDevice(t *testing.T) {
	s := open(t)
	release := s.Stall(t)
	d := s.Device.(*device)
	// Closing it unseen keeps this event from being the one that tells of the failure.
	behind := s.Event(t, backends.Stream(s.Native.Stream))
	control(t, "set_removed", 1)
	contract.Eventually(t, "the queue has run on", func() (failed bool) {
		pooled(func() { failed = behind.(*event).commands.send("status") == statusError })
		return failed
	})
	contract.Must(t, behind.Close())
	control(t, "set_removed", 0)
	release()
	contract.Fails(t, d.gate.Err(), abi.StatusDeviceLost)
}
