package queue

import "arrowdev/arena/internal/format"

// FewUnits may always be unread in a lane, however large they are.
const FewUnits = 4

// backlog counts the unread bytes of a lane.
type backlog struct {
	mostBytes int64
	mostUnits uint64
	// taken is the oldest unread sequence as last read. Reading it costs a cache
	// miss on each side, so that is put off until the lane seems full.
	taken uint64
	// total counts the bytes of all units, and before holds what it was before each
	// of those in the queue.
	total  int64
	before []int64
}

func (b *backlog) at(sequence uint64) *int64 { return &b.before[sequence&uint64(len(b.before)-1)] }

func (b *backlog) add(sequence uint64, size int64) {
	*b.at(sequence) = b.total
	b.total += size
}

// admits reports whether the lane may have another unit unread.
func (p *Producer) admits(size int64) bool {
	if b := &p.backlog; !b.admits(p.next, size) {
		b.taken = min(p.lane.Oldest(), p.next)
		if p.wantsTakes = !b.admits(p.next, size); p.wantsTakes {
			return false
		}
	}
	// Readers look at the entry after the last.
	entries := int64(min(p.next+2, uint64(len(p.lane.Queue))))
	return entries <= p.ready[format.ByEntry] || p.findTables(format.ByEntry, entries)
}

func (b *backlog) admits(next uint64, size int64) bool {
	units := next - b.taken
	return units < b.mostUnits && (units < FewUnits || b.total-*b.at(b.taken)+size <= b.mostBytes)
}

// CountUnread is what was unread when Begin last looked.
func (p *Producer) CountUnread() (units uint64, bytes int64) {
	b := &p.backlog
	if p.next == b.taken {
		return 0, 0
	}
	return p.next - b.taken, b.total - *b.at(b.taken)
}
