//go:build metal

package metal

/*
#include <stdint.h>
#include <stdlib.h>

typedef uintptr_t word;

// Every call we make takes and returns only integers and pointers, which
// travel in the same registers however many of them the callee declares.
static word call(word function, word a, word b, word c, word d, word e, word f) {
  return ((word (*)(word, word, word, word, word, word))function)(a, b, c, d, e, f);
}

static const char *text_at(word address) { return (const char *)address; }
*/
import "C"

import (
	"runtime"
	"sync"
	"unsafe"

	"arrowdev/backends/internal/driverlib"
)

// object is an Objective-C id. A message to nil returns 0.
type object uintptr

var (
	msgSend, registerName, poolPush, poolPop, copyAllDevices uintptr

	selectors sync.Map
)

func bind() error {
	library, err := driverlib.Load("metal", "/System/Library/Frameworks/Metal.framework/Metal", "Metal exists only on macOS")
	if err != nil {
		return err
	}
	for _, function := range []struct {
		name    string
		address *uintptr
	}{
		{"MTLCopyAllDevices", &copyAllDevices},
		{"objc_msgSend", &msgSend},
		{"sel_registerName", &registerName},
		{"objc_autoreleasePoolPush", &poolPush},
		{"objc_autoreleasePoolPop", &poolPop},
	} {
		if *function.address, err = library.Symbol(function.name); err != nil {
			return err
		}
	}
	return nil
}

func call(function uintptr, arguments ...uintptr) uintptr {
	var words [6]C.word
	for i, argument := range arguments {
		words[i] = C.word(argument)
	}
	return uintptr(C.call(C.word(function), words[0], words[1], words[2], words[3], words[4], words[5]))
}

func selector(name string) uintptr {
	if known, ok := selectors.Load(name); ok {
		return known.(uintptr)
	}
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	registered := call(registerName, uintptr(unsafe.Pointer(text)))
	selectors.Store(name, registered)
	return registered
}

// send must run inside pooled.
func (o object) send(message string, arguments ...uintptr) uintptr {
	return call(msgSend, append([]uintptr{uintptr(o), selector(message)}, arguments...)...)
}

func (o object) get(message string, arguments ...uintptr) object {
	return object(o.send(message, arguments...))
}

// responds reads a BOOL, which defines only the low byte of its register.
func (o object) responds(message string) bool {
	return byte(o.send("respondsToSelector:", selector(message))) != 0
}

// text reads an NSString.
func (o object) text() string { return C.GoString(C.text_at(C.word(o.send("UTF8String")))) }

// pooled runs messages inside an autorelease pool, which belongs to a thread.
func pooled(messages func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer call(poolPop, call(poolPush))
	messages()
}
