package spans

import "testing"

func TestASpanIsFoundFromItsFirstByteToItsLast(t *testing.T) {
	var table Table[string]
	table.Add(Span[string]{Base: 200, Size: 50, Value: "high"})
	table.Add(Span[string]{Base: 100, Size: 100, Value: "low"})
	for address, want := range map[uintptr]string{99: "", 100: "low", 199: "low", 200: "high", 249: "high", 250: ""} {
		if span, _ := table.Find(address); span.Value != want {
			t.Errorf("address %d is in %q, want %q", address, span.Value, want)
		}
	}
	if _, removed := table.Remove(101); removed {
		t.Error("an inner address removed a span")
	}
	table.Remove(100)
	if _, found := table.Find(150); found {
		t.Error("a removed span was found")
	}
}

func TestOverlappingSpansAreRefused(t *testing.T) {
	var table Table[int]
	table.Add(Span[int]{Base: 100, Size: 100})
	for _, span := range []Span[int]{{Base: 100, Size: 1}, {Base: 199, Size: 9}, {Base: 90, Size: 11}, {Base: 1, Size: 999}} {
		if table.Add(span) {
			t.Errorf("%+v was added", span)
		}
	}
}
