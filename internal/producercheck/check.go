// Package producercheck holds someone else's array or stream to the rules of Arrow's
// C interfaces. It is strict where import is lenient, and looks before it
// reads, so that a broken producer gets a finding and not a crash.
package producercheck

import (
	"fmt"
	"unsafe"

	"arrowdev/abi"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/foreign"
	"arrowdev/internal/host/wait"
)

// NoBatch is the Batch of a finding that is not about an array of a stream.
const NoBatch = -1

// Finding is one departure from a rule.
type Finding struct {
	Rule           abi.Rule
	Level          abi.Level
	Batch          int64
	Field, Message string
}

// Array checks and releases a schema and an array, both in C memory. With an
// error, it has touched neither.
func Array(schema *abi.ArrowSchema, source *abi.ArrowDeviceArray, w wait.Wait) ([]Finding, error) {
	return run(w, func(c *checker) { c.deviceArray(c.checkSchema(schema), source) })
}

// PlainArray is Array for an ArrowArray.
func PlainArray(schema *abi.ArrowSchema, source *abi.ArrowArray) ([]Finding, error) {
	return run(wait.Wait{}, func(c *checker) { c.plainArray(c.checkSchema(schema), source) })
}

// scratch is where structs are moved to, and where a stream writes its results.
type scratch struct {
	moved  [unsafe.Sizeof(abi.ArrowDeviceArray{}) / 8]uintptr
	stream [unsafe.Sizeof(abi.ArrowDeviceArrayStream{}) / 8]uintptr
	schema abi.ArrowSchema
	array  abi.ArrowDeviceArray
}

type checker struct {
	*scratch
	w        wait.Wait
	batch    int64
	findings []Finding
	reported map[Finding]bool
}

func run(w wait.Wait, body func(*checker)) ([]Finding, error) {
	at, err := foreign.Malloc(int64(unsafe.Sizeof(scratch{})))
	if err != nil {
		return nil, err
	}
	defer foreign.Release(at)
	c := checker{scratch: address.At[scratch](at), w: w, batch: NoBatch, reported: map[Finding]bool{}}
	body(&c)
	return c.findings, nil
}

func (c *checker) report(level abi.Level, rule abi.Rule, field, format string, args ...any) {
	finding := Finding{Rule: rule, Level: level, Field: field}
	if c.reported[finding] {
		return
	}
	c.reported[finding] = true
	finding.Batch, finding.Message = c.batch, fmt.Sprintf(format, args...)
	c.findings = append(c.findings, finding)
}

func (c *checker) must(rule abi.Rule, field, format string, args ...any) {
	c.report(abi.LevelMust, rule, field, format, args...)
}

func (c *checker) should(rule abi.Rule, field, format string, args ...any) {
	c.report(abi.LevelShould, rule, field, format, args...)
}

func (c *checker) unchecked(rule abi.Rule, why any) {
	c.report(abi.LevelUnchecked, rule, "", "%v", why)
}

// checkSchema checks and releases a schema. It returns nil for one that is of no use.
func (c *checker) checkSchema(schema *abi.ArrowSchema) *layout.Layout {
	if schema.Release == 0 {
		c.must(abi.RuleLive, "", "the schema is already released")
		return nil
	}
	l, err := layout.FromSchema(schema)
	owned := ownedSchema(schema)
	switch {
	case abi.StatusOf(err) == abi.StatusLimit:
		c.unchecked(abi.RuleSchema, err)
	case err != nil:
		field, problem := splitField(err)
		c.must(abi.RuleSchema, field, "%s", problem)
	default:
		owned.watchChild(l, schema.Children, schema.Dictionary)
	}
	c.release(owned)
	return l
}

func (c *checker) plainArray(l *layout.Layout, source *abi.ArrowArray) {
	c.checkArray(l, ownedArray(source, unsafe.Sizeof(*source)),
		&abi.ArrowDeviceArray{Array: *source, DeviceType: abi.DeviceCPU, DeviceID: -1})
}

func (c *checker) deviceArray(l *layout.Layout, source *abi.ArrowDeviceArray) {
	c.checkArray(l, ownedArray(&source.Array, unsafe.Sizeof(*source)), source)
}

func (c *checker) checkArray(l *layout.Layout, owned owned, source *abi.ArrowDeviceArray) {
	if source.Array.Release == 0 {
		c.must(abi.RuleLive, "", "the array is already released")
		return
	}
	if owned.holds(source.Array.Buffers) || owned.holds(source.Array.Children) || owned.holds(source.SyncEvent) {
		c.must(abi.RuleMove, "", "buffers, children or sync_event points into the struct itself, which a consumer may move")
	}
	usable := c.checkDevice(source)
	if l != nil && c.checkStructure(l, 0, &source.Array, 0) {
		if usable && !c.checkMemory(l, source, owned) {
			return
		}
		owned.watchChild(l, source.Array.Children, source.Array.Dictionary)
	}
	c.release(owned)
}
