package contract

/*
#include <stdint.h>

typedef uintptr_t word;

static word call(word function, word a, word b) { return ((word (*)(word, word))function)(a, b); }
*/
import "C"

import (
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"arrowdev/abi"
	"arrowdev/backends"
	"arrowdev/backends/internal/driverlib"
)

const patience = time.Minute

// Missing skips a test for want of a driver, or fails it where
// ARROWDEV_REQUIRE names the backend.
func Missing(t *testing.T, backend string, why error) {
	t.Helper()
	if slices.Contains(strings.Split(os.Getenv("ARROWDEV_REQUIRE"), ","), backend) {
		t.Fatalf("ARROWDEV_REQUIRE names %s, but %v", backend, why)
	}
	t.Skip(why)
}

// Call calls a function of a backend's driver that takes up to two words.
func Call(t *testing.T, backend, usual, function string, a, b uintptr) uintptr {
	t.Helper()
	library, err := driverlib.Load(backend, usual, "install it")
	Must(t, err)
	address, err := library.Symbol(function)
	Must(t, err)
	return uintptr(C.call(C.word(address), C.word(a), C.word(b)))
}

// Must ends the test on an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Fails checks the status of an error.
func Fails(t *testing.T, err error, want abi.Status) {
	t.Helper()
	if got := abi.StatusOf(err); got != want {
		t.Errorf("got status %d (%v), want %d", got, err, want)
	}
}

// Eventually waits for a condition.
func Eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(100 * time.Microsecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Await waits for an event to fire or fail, and closes it.
func Await(t *testing.T, event backends.Event) (err error) {
	t.Helper()
	Eventually(t, "the event fires", func() (done bool) {
		done, err = event.Done()
		return done || err != nil
	})
	Must(t, event.Close())
	return err
}

// Host returns zeroed pages outside the Go heap, and their address.
func Host(t *testing.T, size int64) ([]byte, uintptr) {
	t.Helper()
	pages, err := unix.Mmap(-1, 0, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	Must(t, err)
	t.Cleanup(func() { Must(t, unix.Munmap(pages)) })
	return pages, uintptr(unsafe.Pointer(&pages[0]))
}

func randomHost(t *testing.T, size int64) ([]byte, uintptr) {
	t.Helper()
	pages, address := Host(t, size)
	_, err := rand.NewChaCha8([32]byte{byte(size)}).Read(pages)
	Must(t, err)
	return pages, address
}
