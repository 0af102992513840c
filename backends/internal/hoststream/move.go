package hoststream

/*
#include <stdint.h>
#include <string.h>

static void move(uintptr_t to, uintptr_t from, size_t size) {
  memmove((void *)to, (const void *)from, size);
}
*/
import "C"

import "arrowdev/backends"

// pieceBytes bounds how long a copy can keep an exiting process waiting.
const pieceBytes = 32 << 20

// Move copies between two ranges that the host can address.
func (s *Streams) Move(r backends.Range) error {
	for done := int64(0); done < r.Size; done += pieceBytes {
		err := s.gate.Call(func() error {
			C.move(C.uintptr_t(r.To+uintptr(done)), C.uintptr_t(r.From+uintptr(done)), C.size_t(min(pieceBytes, r.Size-done)))
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
