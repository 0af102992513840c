package channel

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"arrowdev/abi"
	"arrowdev/internal/array"
	core "arrowdev/internal/channel"
	"arrowdev/internal/device"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/foreign"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/interop/cdata"
	"arrowdev/internal/transfer"
)

// Part is one value of a message, with an optional name.
type Part struct {
	Name string
	// Value is an arrow.RecordBatch, arrow.Array, Tensor, []byte, string, int64, float64, bool or nil.
	// An int is sent as an int64. On a device, Arrow data and bytes are a *DeviceArray.
	Value any
}

// Message is what one send sent. Its values lie in shared memory, or on a device, until it is released.
// An Arrow value that is retained lives on by itself.
type Message struct {
	Parts []Part
	// Lane is its writer's.
	Lane int

	mu      sync.Mutex
	refs    int
	view    *core.View
	schemas *schemas
	// held has the Arrow values, whatever the receiver does to Parts.
	held []interface{ Release() }
}

// newMessage takes over a view.
func newMessage(v *core.View, schemas *schemas) (*Message, error) {
	m := &Message{Parts: make([]Part, len(v.Parts)), Lane: v.Lane, refs: 1, view: v, schemas: schemas}
	for k := range v.Parts {
		value, err := m.valueOf(k)
		if err != nil {
			m.Release()
			return nil, err
		}
		if held, ok := value.(interface{ Release() }); ok {
			m.held = append(m.held, held)
		}
		m.Parts[k] = Part{v.Parts[k].Name, value}
	}
	v.Expose()
	return m, nil
}

func (m *Message) valueOf(k int) (any, error) {
	p := &m.view.Parts[k]
	switch p.Type {
	case abi.PartTypeText:
		return p.Text, nil
	case abi.PartTypeInteger:
		return p.Scalar, nil
	case abi.PartTypeReal:
		return math.Float64frombits(uint64(p.Scalar)), nil
	case abi.PartTypeBoolean:
		return p.Scalar != 0, nil
	case abi.PartTypeNull:
		return nil, nil
	case abi.PartTypeTensor:
		return receivedTensor(p, m.view.LocationOf(p)), nil
	default:
	}
	switch {
	case !m.view.LocationOf(p).OnHost():
		return &DeviceArray{m, int64(k)}, nil
	case p.Array != nil:
		return m.schemas.toArrow(p.Array)
	}
	return address.Bytes(p.Address, p.Size), nil
}

// withConverted calls use with the parts in the library's own form, which is valid until use returns.
func (s *schemas) withConverted(parts []Part, use func([]core.Part) error) error {
	converted := make([]core.Part, len(parts))
	defer core.ReleaseParts(converted)
	for k, part := range parts {
		if err := s.convert(part, &converted[k]); err != nil {
			return fmt.Errorf("part %d: %w", k, err)
		}
	}
	// What was converted holds only their addresses.
	defer runtime.KeepAlive(parts)
	return use(converted)
}

func (s *schemas) convert(part Part, out *core.Part) (err error) {
	if !utf8.ValidString(part.Name) || strings.ContainsRune(part.Name, 0) {
		return abi.Errorf(abi.StatusInvalidArgument, "other languages cannot read the name %q; use UTF-8 with no NUL", part.Name)
	}
	out.Name = part.Name
	switch value := part.Value.(type) {
	case arrow.RecordBatch:
		out.Array, err = s.fromBatch(value)
	case arrow.Array:
		out.Array, err = fromArray(value)
	case *DeviceArray:
		out.Array, err = value.share()
	case Tensor:
		err = value.setPart(out)
	case []byte:
		out.Address, out.Size = address.Of(value), int64(len(value))
	case string:
		out.Type, out.Text = abi.PartTypeText, value
	case int:
		out.Type, out.Scalar = abi.PartTypeInteger, int64(value)
	case int64:
		out.Type, out.Scalar = abi.PartTypeInteger, value
	case float64:
		out.Type, out.Scalar = abi.PartTypeReal, int64(math.Float64bits(value))
	case bool:
		out.Type = abi.PartTypeBoolean
		if value {
			out.Scalar = 1
		}
	case nil:
		out.Type = abi.PartTypeNull
	default:
		return abi.Errorf(abi.StatusInvalidArgument, "a %T cannot be sent; see Part for what can", value)
	}
	return err
}

// Get returns the value of the first part with a name, or nil.
func (m *Message) Get(name string) any {
	for _, part := range m.Parts {
		if part.Name == name {
			return part.Value
		}
	}
	return nil
}

// Retain keeps the message until one more Release.
func (m *Message) Retain() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.refs > 0 {
		m.refs++
	}
}

// Release returns the message's memory. A Release too many does nothing.
func (m *Message) Release() {
	defer foreign.RunQueued()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.refs--; m.refs != 0 {
		return
	}
	for _, value := range m.held {
		value.Release()
	}
	m.view.Release()
	m.Parts, m.held, m.view = nil, nil, nil
}

// retainView gives the caller a reference to the view, which is reused once the message is released.
func (m *Message) retainView() (*core.View, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.view == nil {
		return nil, abi.Errorf(abi.StatusStaleHandle, "the message has been released")
	}
	m.view.Retain()
	return m.view, nil
}

// To gives a new message with the same values on a device, such as "cuda:0", "opencl" or "cpu", once they
// are there. The caller releases both. A device's backend needs its build tag, as in -tags cuda.
func (m *Message) To(ctx context.Context, name string) (moved *Message, err error) {
	v, err := m.retainView()
	if err != nil {
		return nil, err
	}
	defer v.Release()
	location, err := device.Find(name)
	if err != nil {
		return nil, err
	}
	err = within(ctx, wait.For(wait.Forever), func(w wait.Wait) error {
		there, err := v.Move(&transfer.Request{Target: transfer.Target{Location: location}}, w)
		if err != nil {
			return err
		}
		if err := there.WaitOn(array.Stream{}, w); err != nil {
			there.Release()
			return err
		}
		moved, err = newMessage(there, m.schemas)
		return err
	})
	return moved, err
}

// DeviceArray is Arrow data, or bytes as uint8, on a device.
type DeviceArray struct {
	message *Message
	part    int64
}

func (d *DeviceArray) share() (*array.Array, error) {
	v, err := d.message.retainView()
	if err != nil {
		return nil, err
	}
	defer v.Release()
	return v.Array(d.part)
}

// Export shares the array through the Arrow C Device Data Interface. The consumer releases both structs.
func (d *DeviceArray) Export(schema *abi.ArrowSchema, out *abi.ArrowDeviceArray) error {
	a, err := d.share()
	if err != nil {
		return err
	}
	defer a.Release()
	if err := cdata.ExportSchema(a.Layout, schema); err != nil {
		return err
	}
	if err := cdata.ExportDevice(a, out); err != nil {
		cdata.ReleaseSchema(schema)
		return err
	}
	return nil
}
