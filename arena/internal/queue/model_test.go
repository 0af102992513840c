package queue

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"arrowdev/arena/internal/format"
)

// modelUnit is all that the model knows: which bytes are whose.
type modelUnit struct {
	id       uint64
	binaries []Extent
	span     int64
	// groups counts those that have yet to return it.
	groups int
}

// taking is one reader's hold on a unit.
type taking struct {
	*modelUnit
	ticket Ticket
	shape  Shape
	// returned says which of the separate extents have gone back.
	returned []bool
}

type modelReader struct {
	consumer Consumer
	holder   uint32
	place    int
	held     []*taking
}

type model struct {
	*testing.T
	random   *rand.Rand
	lane     *format.Lane
	file     []byte
	data     []byte
	largest  int
	producer *Producer
	readers  []*modelReader
	open     *modelUnit
	// unread has a queue for each group.
	unread [][]*modelUnit
	live   []*modelUnit
	ids    uint64
	clock  time.Duration

	// backed is the set of pages that the fake Memory has given.
	backed map[int64]bool
	// mortal lets the writer die in a call of the Memory.
	mortal bool
}

const (
	modelPage   = 4096
	modelWindow = 256 << 10
)

var errDeath, errFull = errors.New("the writer died"), errors.New("no memory")

func (m *model) mayDie() {
	if m.mortal && m.random.IntN(12) == 0 {
		panic(errDeath)
	}
}

func (m *model) Back(ranges ...format.Range) error {
	if m.mortal && m.random.IntN(10) == 0 {
		return errFull
	}
	m.lane.Backed.Add(uint64(format.SizeOf(ranges)))
	for _, r := range ranges {
		isStep := r.Offset >= m.lane.DataOffset
		for at := r.Offset; at < r.Offset+r.Size; at += modelPage {
			m.require(!m.backed[at], "a page was backed twice")
			m.backed[at] = true
			if isStep && at == r.Offset+r.Size/2 {
				m.mayDie()
			}
		}
	}
	return nil
}

func (m *model) Punch(r format.Range) bool {
	m.mayDie()
	clear(m.file[r.Offset:][:r.Size])
	for at := r.Offset; at < r.Offset+r.Size; at += modelPage {
		delete(m.backed, at)
	}
	m.mayDie()
	m.lane.Backed.Add(uint64(-r.Size))
	return true
}

func (m *model) require(condition bool, what string) {
	if !condition {
		m.Helper()
		m.Fatal(what)
	}
}

func (m *model) ok(err error) {
	if err != nil {
		m.Helper()
		m.Fatal(err)
	}
}

func (m *model) tryGrow(attempt func() bool) bool {
	done, refusal := m.producer.TryGrowing(attempt)
	m.require(refusal == nil || !done, "a refused attempt succeeded")
	return done
}

func (m *model) backlog() (units int) {
	for _, queue := range m.unread {
		units = max(units, len(queue))
	}
	return units
}

func (m *model) begin() bool {
	p := m.producer
	m.require(p.units == uint64(len(m.live)) && p.units <= m.lane.MaxLive, "wrong count of live units")
	if !m.tryGrow(func() bool { return p.Begin(0) }) {
		m.require(p.refusal != nil || !p.HasSlot() || m.backlog() >= min(FewUnits, int(m.lane.MaxUnits)), "a unit was held back for no reason")
		return false
	}
	units, size := p.CountUnread()
	m.require(int(units) >= m.backlog() && units < m.lane.MaxUnits && (units < FewUnits || size <= modelWindow), "too much is unread")
	m.ids++
	m.open = &modelUnit{id: m.ids, groups: len(m.unread)}
	return true
}

func (m *model) write() {
	p := m.producer
	m.ok(p.Collect())
	if m.open == nil && !m.begin() {
		return
	}
	n := 1 + m.random.Int64N(1<<m.random.IntN(m.largest))
	size := format.Align(n, format.Alignment)
	var placed []Extent
	switch {
	case n <= p.Room() || m.tryGrow(func() bool { return p.Extend(size) }):
		placed = []Extent{{p.Advance(n), n}}
	case m.lane.Capacity == 0:
		m.require(p.refusal != nil, "a growing lane did not grow")
	case m.lane.Grain == format.Alignment:
		m.require(p.isTableFull() || m.longestGap() < size || p.used+size > m.lane.Capacity, "a request was refused although a free run fits it")
	}
	m.require(m.lane.Capacity == 0 || p.used <= m.lane.Capacity, "more than the capacity is in use")
	for _, extent := range placed {
		m.checkPlace(extent)
		copy(m.data[extent.Offset:], bytes.Repeat([]byte{m.open.fill()}, int(extent.Size)))
		m.open.binaries = append(m.open.binaries, extent)
		m.open.span += format.Align(extent.Size, format.Alignment)
	}
}

func (u *modelUnit) fill() byte { return byte(u.id%255) + 1 }

func (m *model) checkPlace(extent Extent) {
	m.require(m.lane.Holds(extent.Offset, extent.Size), "an extent lies outside the lane")
	if extent.Offset < m.lane.SpareBase {
		return
	}
	stepAt := func(offset int64) uint32 { return m.lane.Steps()[(offset-m.lane.SpareBase)/format.Granule].Load() }
	for at := extent.Offset &^ (modelPage - 1); at < extent.Offset+extent.Size; at += modelPage {
		m.require(m.backed[m.lane.DataOffset+at], "an extent has no memory")
		m.require(stepAt(at) == stepAt(extent.Offset), "an extent crosses a step")
	}
}

func (m *model) longestGap() (longest int64) {
	var used []Extent
	for _, u := range append(m.live, m.open) {
		used = append(used, u.binaries...)
	}
	slices.SortFunc(used, func(a, b Extent) int { return int(a.Offset - b.Offset) })
	from, end := m.lane.Base, m.lane.Base+m.lane.Capacity
	for _, extent := range used {
		if extent.Offset < end {
			m.require(extent.Offset >= from, "two binaries overlap")
			longest, from = max(longest, extent.Offset-from), format.Align(extent.Offset+extent.Size, format.Alignment)
		}
	}
	return max(longest, end-from)
}

func (m *model) commit() {
	if m.open == nil {
		return
	}
	m.require(m.producer.Commit(&Label{Tag: m.open.id}) == m.open.span, "wrong span")
	for group := range m.unread {
		m.unread[group] = append(m.unread[group], m.open)
	}
	m.live, m.open = append(m.live, m.open), nil
}

func (m *model) queueOf(r *modelReader) *[]*modelUnit {
	return &m.unread[min(r.place, len(m.unread)-1)]
}

func (m *model) peek(r *modelReader, head *Head) bool {
	found, err := r.consumer.Peek(head)
	m.ok(err)
	m.require(found == (len(*m.queueOf(r)) > 0), "the queue disagrees about unread units")
	return found
}

func (m *model) take(r *modelReader) {
	var head, rivals Head
	if !m.peek(r, &head) {
		return
	}
	rival, queue := m.readers[m.random.IntN(len(m.readers))], m.queueOf(r)
	contested := rival != r && m.queueOf(rival) == queue && m.peek(rival, &rivals)
	t := &taking{modelUnit: (*queue)[0], ticket: head.Ticket}
	m.ok(r.consumer.Describe(&head, &t.shape))
	m.require(r.consumer.Take(&head), "an unread unit could not be taken")
	m.require(!contested || !rival.consumer.Take(&rivals), "two readers took one unit")
	t.returned = make([]bool, len(t.shape.Separate))
	m.require(head.Tag == t.id && t.shape.Span == t.span, "the wrong unit arrived")
	for _, binary := range t.binaries {
		m.require(slices.ContainsFunc(t.shape.Extents, func(e Extent) bool { return e.contains(binary) }), "a binary is in none of its unit's extents")
		m.require(binary.Size < SeparateSize || slices.Contains(t.shape.Extents, binary), "a large binary shares its extent")
	}
	*queue, r.held = (*queue)[1:], append(r.held, t)
}

func (e Extent) contains(other Extent) bool {
	return e.Offset <= other.Offset && other.Offset+other.Size <= e.Offset+e.Size
}

func (m *model) checkIntact(t *taking) {
	for _, binary := range t.binaries {
		given := false
		for i := range t.shape.Separate {
			given = given || t.returned[i] && t.shape.Extents[len(t.shape.Extents)-len(t.returned)+i].contains(binary)
		}
		m.require(given || bytes.Count(m.data[binary.Offset:][:binary.Size], []byte{t.fill()}) == int(binary.Size), "space was reused under a view")
	}
}

func (m *model) forget(u *modelUnit) {
	if u.groups--; u.groups == 0 {
		m.live = slices.DeleteFunc(m.live, func(other *modelUnit) bool { return other == u })
	}
}

func (m *model) release(r *modelReader) {
	if len(r.held) == 0 {
		return
	}
	i := m.random.IntN(len(r.held))
	t := r.held[i]
	m.checkIntact(t)
	giveBack := func(k int) {
		if !t.returned[k] {
			Return(m.lane, r.consumer.group, t.shape.Separate[k])
		}
		t.returned[k] = true
	}
	if n := len(t.shape.Separate); n > 0 && m.random.IntN(3) == 0 {
		giveBack(m.random.IntN(n))
		return
	}
	for k := range t.shape.Separate {
		giveBack(k)
	}
	Return(m.lane, r.consumer.group, t.ticket)
	r.held = slices.Delete(r.held, i, i+1)
	m.forget(t.modelUnit)
}

// replaceWriter at times has the old writer die just short of its stamp.
func (m *model) replaceWriter() {
	if m.open != nil && m.random.IntN(2) == 0 {
		stamp := &entryAt(m.lane, m.producer.Committed()).Stamp
		before := stamp.Load()
		m.producer.Commit(&Label{})
		stamp.Store(before)
	}
	mortal := m.mortal
	m.mortal = false
	var err error
	m.producer, err = NewProducer(m.lane, m, modelWindow)
	m.ok(err)
	m.open, m.clock, m.mortal = nil, 0, mortal
}

// replaceReader at times has a broadcast go past the empty place first.
func (m *model) replaceReader(r *modelReader) {
	group, before := m.lane.GroupOf(r.place), m.lane.Cursors[r.place].Orphans.Load()
	ReturnOrphans(m.lane, group, func(holder uint32) bool { return holder == r.holder })
	m.require(m.lane.Cursors[r.place].Orphans.Load()-before == uint64(len(r.held)), "a dead reader's units were not all returned")
	for _, t := range r.held {
		m.forget(t.modelUnit)
	}
	if queue := m.queueOf(r); len(m.unread) > 1 {
		proxy, count := NewConsumer(m.lane, group, uint32(format.Proxy+r.place)), m.random.IntN(len(*queue)+1)
		skipped, err := proxy.SkipTo(proxy.Taken() + uint64(count))
		m.require(err == nil && skipped == uint64(count), "the wrong units were skipped")
		for _, u := range (*queue)[:count] {
			m.forget(u)
		}
		*queue = (*queue)[count:]
	}
	r.holder += 2 * format.Proxy
	r.consumer, r.held = NewConsumer(m.lane, group, r.holder), nil
}

// step leans towards filling the lane or towards draining it.
func (m *model) step(filling bool) {
	defer func() {
		if death := recover(); death == errDeath { //nolint:errorlint // the very value
			m.open = nil
			m.replaceWriter()
		} else if death != nil {
			panic(death)
		}
	}()
	switch choice, r := m.random.IntN(1000), m.readers[m.random.IntN(len(m.readers))]; {
	case choice < 300:
		m.write()
	case choice < 500:
		m.commit()
	case choice < 740:
		m.take(r)
	case choice < 970 && (!filling || choice < 780):
		m.release(r)
	case choice < 970:
	case choice < 980:
		m.clock += time.Second
		m.producer.SetClock(m.clock)
		m.producer.Trim(time.Duration(m.random.IntN(3)) * time.Second)
	case choice < 990:
		m.producer.Abort()
		m.open = nil
	case choice < 998:
		m.replaceWriter()
	case !filling:
		m.replaceReader(r)
	}
}

func (m *model) checkFigures() {
	usage := Measure(m.lane)
	m.require(usage.Unread.Units == int64(m.backlog()) && usage.Held.Units == int64(len(m.live)-m.backlog()), "wrong usage")
	m.require(int64(m.lane.Backed.Load()) == int64(len(m.backed))*modelPage, "the count of memory is wrong")
	for _, r := range m.readers {
		held := map[uint32]Amount{}
		Holdings(m.lane, r.consumer.group, held)
		m.require(held[r.holder].Units == int64(len(r.held)), "wrong holdings")
		m.ok(r.consumer.Check())
	}
}

// checkTables finds any write to a page of the tables that had no memory.
func (m *model) checkTables() {
	for at := int64(0); m.lane.Capacity == 0 && at < m.lane.DataOffset; at += modelPage {
		m.require(m.backed[at] || bytes.Count(m.file[at:][:modelPage], []byte{0}) == modelPage, "a table was written in a hole")
	}
}

func newModel(t *testing.T, seed uint64, g format.Geometry) *model {
	file := make([]byte, g.FileSize())
	_, lanes := g.Overlay(file, func(r format.Range) ([]byte, error) { return file[r.Offset:][:r.Size], nil })
	m := &model{
		T: t, random: rand.New(rand.NewPCG(seed, 0)), lane: &lanes[1], file: file, data: file[g.DataOffset():], largest: 13,
		unread: make([][]*modelUnit, lanes[1].Groups), backed: map[int64]bool{},
	}
	if g.Growing() {
		m.largest = 19
		m.ok(m.Back(m.lane.FirstPages()...))
		m.lane.Lengths[format.ByEntry].Store(format.FirstEntries)
	}
	m.replaceWriter()
	for place := range g.Places() {
		m.readers = append(m.readers, &modelReader{place: place, holder: uint32(place)})
		m.replaceReader(m.readers[place])
	}
	m.mortal = true
	return m
}

func (m *model) drain() {
	m.mortal = false
	for m.commit(); len(m.live) > 0; {
		r := m.readers[m.random.IntN(len(m.readers))]
		m.take(r)
		m.release(r)
	}
	m.ok(m.producer.Collect())
	m.producer.Trim(0)
	m.require(int64(len(m.backed))*modelPage == m.lane.TableBytes(), "memory is left after everything has returned")
	m.require(m.tryGrow(func() bool { return m.producer.Begin(cmp.Or(m.lane.Capacity, m.lane.Spare)) }),
		"the whole lane does not fit after everything has returned")
}

func TestLaneAgreesWithAModel(t *testing.T) {
	for seed := range uint64(24) {
		g := format.Geometry{
			Lanes: 2, MaxUnits: []uint32{1, 7, 64, 700}[seed%4], MemoSize: format.MemoAlignment, Capacity: 8192 << (seed % 4 * 3),
			Readers: []uint32{0, 3, 3}[seed%3], Broadcast: uint32(seed % 3 / 2), Spare: int64(seed%5) * format.Granule,
		}
		if g.Slots = format.SlotsFor(g.MaxUnits); seed >= 12 {
			g.Capacity, g.Spare, g.Slots = 0, 12<<20, 2000
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			m := newModel(t, seed, g)
			for step := range 12000 {
				m.step(step/3000%2 == 0)
				if step%50 == 0 {
					m.checkFigures()
				}
			}
			m.drain()
			m.checkTables()
		})
	}
}
