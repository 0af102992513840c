package handle

import (
	"testing"

	"arrowdev/abi"
)

var numbers, words = NewTable[int]("number", nil), NewTable[string]("word", nil)

func expect(t *testing.T, id abi.Handle, want abi.Status) {
	t.Helper()
	if _, err := numbers.Get(id); abi.StatusOf(err) != want {
		t.Fatalf("handle %#x gave %v, want status %d", id, err, want)
	}
}

func TestAnIDNeverStandsForAnotherValue(t *testing.T) {
	closed, _ := numbers.Add(1)
	if _, err := numbers.Remove(closed); err != nil {
		t.Fatal(err)
	}
	inSameSlot, _ := numbers.Add(2)
	mistyped, _ := words.Add("two")
	expect(t, inSameSlot, abi.StatusOK)
	for _, id := range []abi.Handle{0, closed, mistyped, inSameSlot + 1, ^abi.Handle(0)} {
		expect(t, id, abi.StatusStaleHandle)
	}
}

func TestAnotherInstancesIDFailsThoughItsSlotIsInUse(t *testing.T) {
	own, _ := numbers.Add(1)
	others := own ^ 1<<instanceShift
	expect(t, others, abi.StatusStaleHandle)
	SetForked()
	defer forked.Store(false)
	expect(t, others, abi.StatusForked)
}

func TestASlotIsRetiredRatherThanRepeatAGeneration(t *testing.T) {
	table := NewTable[int]("worn", nil)
	first, _ := table.Add(1)
	_, _ = table.Remove(first)
	table.free[0] = (1<<generationBits - 1) << generationShift
	last, _ := table.Add(2)
	_, _ = table.Remove(last)
	if next, _ := table.Add(3); next%(1<<slotBits) == first%(1<<slotBits) {
		t.Fatalf("id %#x is in the worn-out slot", next)
	}
}

func TestALastingTableForgetsEveryRemovedID(t *testing.T) {
	table := NewLastingTable[int]("lasting")
	ids := make([]abi.Handle, 2*len(table.lasting))
	for k := range ids {
		ids[k], _ = table.Add(k)
	}
	for k, id := range ids {
		if value, err := table.Get(id); value != k || err != nil {
			t.Fatalf("id %#x gave %d, %v; want %d", id, value, err, k)
		}
		_, _ = table.Remove(id)
		for range 2 {
			if _, err := table.Get(id); abi.StatusOf(err) != abi.StatusStaleHandle {
				t.Fatalf("the removed id %#x gave %v", id, err)
			}
			_, _ = table.Add(-1)
		}
	}
}
