//go:build !race

package main

import (
	"testing"

	"arrowdev/abi"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/foreign"
)

func TestSendingAndReceivingBytesAllocatesNothing(t *testing.T) {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	var arena, writer, reader abi.Handle
	must(arenaCreate(&abi.ArenaOptions{Capacity: 1 << 20}, &arena))
	must(writerOpen(arena, 0, &writer, nil))
	must(readerOpen(arena, &abi.ReaderOptions{}, &reader))
	memory, err := foreign.Malloc(8192)
	must(err)
	defer foreign.Release(memory)
	parts := address.Slice[abi.Part](memory, 2)
	parts[0], parts[1] = abi.Part{Data: memory, Size: 8192}, abi.Part{Data: memory, Size: 100}

	var options abi.Options
	var info abi.UnitInfo
	var offset int64
	var data uintptr
	allocations := testing.AllocsPerRun(1000, func() {
		for n := range int64(2) {
			must(writerSend(writer, memory, n+1, 0, 1e9))
			must(readerReceive(reader, -1, &options, 1e9, &info, memory+1024, 2))
			must(viewClose(info.View))
		}
		must(writerBeginUnit(writer, -1, 1e9))
		must(writerWriteBinary(writer, memory, 8192, 1e9, &offset))
		must(writerCommitUnit(writer, 0, nil))
		must(readerReadBinary(reader, offset, 8192, &data, &info.View))
		must(readerEndUnit(reader))
		must(viewClose(info.View))
	})
	if allocations != 0 {
		t.Fatalf("%v allocations for three units", allocations)
	}
	must(writerClose(writer))
	must(readerClose(reader))
	must(arenaClose(arena))
}
