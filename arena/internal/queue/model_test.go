package queue

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"arrowdev/arena/internal/format"
)

// modelUnit is all that the model knows: which bytes are whose.
type modelUnit struct {
	id       uint64
	binaries []Extent
	reserved int64
	ticket   Ticket
}

type model struct {
	*testing.T
	random       *rand.Rand
	lane         *format.Lane
	data         []byte
	producer     *Producer
	consumer     Consumer
	holder       uint32
	open         *modelUnit
	unread, held []*modelUnit
	ids          uint64
}

func (m *model) require(condition bool, what string) {
	m.Helper()
	if !condition {
		m.Fatal(what)
	}
}

func (m *model) ok(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *model) write() {
	m.ok(m.producer.Collect())
	if m.open == nil {
		m.require(m.producer.HasSlot() == (len(m.unread)+len(m.held) < len(m.lane.Records)), "wrong count of free slots")
		if !m.producer.HasSlot() {
			return
		}
		m.ids++
		m.open = &modelUnit{id: m.ids}
	}
	n := 1 + m.random.Int64N(1<<m.random.IntN(13))
	size := format.Align(n, format.Alignment)
	var placed []Extent
	switch {
	case m.random.IntN(8) == 0:
		placed = m.producer.Scatter(n)
	case m.producer.Extend(size):
		placed = []Extent{{m.producer.Place(n), n}}
	default:
		m.require(m.longestGap() < size, "a request was refused although a free run fits it")
	}
	for _, extent := range placed {
		m.require(m.lane.Holds(extent.Offset, extent.Size), "an extent lies outside the lane")
		copy(m.data[extent.Offset:], bytes.Repeat([]byte{byte(m.open.id)}, int(extent.Size)))
		m.open.binaries = append(m.open.binaries, extent)
	}
	m.open.reserved = m.producer.Reserved()
}

func (m *model) longestGap() (longest int64) {
	var used []Extent
	for _, u := range slices.Concat(m.unread, m.held, []*modelUnit{m.open}) {
		used = append(used, u.binaries...)
	}
	slices.SortFunc(used, func(a, b Extent) int { return int(a.Offset - b.Offset) })
	from := m.lane.Base
	for _, extent := range used {
		m.require(extent.Offset >= from, "two binaries overlap")
		longest, from = max(longest, extent.Offset-from), format.Align(extent.Offset+extent.Size, format.Alignment)
	}
	return max(longest, m.lane.Base+m.lane.Capacity-from)
}

func (m *model) commit() {
	if m.open != nil {
		m.require(m.producer.Commit(&Label{Tag: m.open.id}) == m.open.reserved, "wrong span")
		m.unread, m.open = append(m.unread, m.open), nil
	}
}

func (m *model) take() {
	m.require(m.consumer.Pending() == (len(m.unread) > 0), "the queue disagrees about unread units")
	if len(m.unread) == 0 {
		return
	}
	var head Head
	var shape Shape
	m.ok(m.consumer.Peek(&head))
	m.ok(m.consumer.Take(&head, &shape))
	u := m.unread[0]
	m.require(head.Tag == u.id && shape.Span == u.reserved, "the wrong unit arrived")
	for _, binary := range u.binaries {
		m.require(slices.ContainsFunc(shape.Extents, func(e Extent) bool {
			return e.Offset <= binary.Offset && binary.Offset+binary.Size <= e.Offset+e.Size
		}), "a binary is in none of its unit's extents")
	}
	u.ticket, m.unread, m.held = head.Ticket, m.unread[1:], append(m.held, u)
}

func (m *model) release() {
	if len(m.held) == 0 {
		return
	}
	i := m.random.IntN(len(m.held))
	for _, binary := range m.held[i].binaries {
		m.require(bytes.Count(m.data[binary.Offset:][:binary.Size], []byte{byte(m.held[i].id)}) == int(binary.Size),
			"space was reused under a view")
	}
	Return(m.lane, m.held[i].ticket)
	m.held = slices.Delete(m.held, i, i+1)
}

// replaceWriter at times has the old writer die just short of its stamp.
func (m *model) replaceWriter() {
	if m.open != nil && m.random.IntN(2) == 0 {
		stamp := &entryAt(m.lane, m.producer.Committed()).Stamp
		before := stamp.Load()
		m.producer.Commit(&Label{})
		stamp.Store(before)
	}
	var err error
	m.producer, err = NewProducer(m.lane)
	m.ok(err)
	m.open = nil
}

func (m *model) replaceReader() {
	m.holder++
	m.consumer = NewConsumer(m.lane, m.holder)
	returned, _ := m.consumer.ReturnOrphans(func(uint32) bool { return true })
	m.require(returned == len(m.held), "a dead reader's units were not all returned")
	m.held = nil
}

// step leans towards filling the lane or towards draining it.
func (m *model) step(filling bool) {
	switch choice := m.random.IntN(1000); {
	case choice < 350:
		m.write()
	case choice < 550:
		m.commit()
	case choice < 760:
		m.take()
	case choice < 980 && (!filling || choice < 780):
		m.release()
	case choice >= 980 && choice < 990:
		m.producer.Abort()
		m.open = nil
	case choice >= 990 && choice < 999:
		m.replaceWriter()
	case choice == 999 && !filling:
		m.replaceReader()
	}
}

func TestLaneAgreesWithAModel(t *testing.T) {
	for seed := range uint64(12) {
		g := format.Geometry{Lanes: 2, MaxUnits: []uint32{1, 7, 64, 700}[seed%4], MemoSize: format.MemoAlignment, Capacity: 8192 << (seed % 4 * 3)}
		memory := make([]byte, g.FileSize())
		_, lanes := g.Overlay(memory)
		m := &model{T: t, random: rand.New(rand.NewPCG(seed, 0)), lane: &lanes[1], data: memory[g.DataOffset():]}
		m.replaceWriter()
		m.replaceReader()
		for step := range 20000 {
			m.step(step/5000%2 == 0)
			if step%50 == 0 {
				usage := Measure(m.lane)
				m.require(usage.HeldUnits == int64(len(m.held)) && usage.UnreadUnits == int64(len(m.unread)), "wrong usage")
				m.ok(m.consumer.Check())
			}
		}
		for m.commit(); len(m.unread)+len(m.held) > 0; m.release() {
			m.take()
		}
		m.ok(m.producer.Collect())
		m.require(m.producer.AddExtent(g.Capacity), "the whole capacity does not fit after everything has returned")
	}
}
