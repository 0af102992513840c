package queue

// latest is where the extents of the last unit to take any space began.
type latest struct {
	sequence uint64
	offsets  []int64
}

func (p *Producer) noteLatest(r run) {
	if !r.spare {
		return
	}
	if p.latest.sequence != p.next || !p.open {
		p.latest.sequence, p.latest.offsets = p.next, p.latest.offsets[:0]
	}
	p.latest.offsets = append(p.latest.offsets, p.offsetOf(r))
}

// KeepLatestSteps counts the whole of each step that the last unit lay in as used now.
func (p *Producer) KeepLatestSteps() {
	numbers, from, to := p.lane.Steps(), 0, 0
	for _, offset := range p.latest.offsets {
		at := p.granuleAt(offset)
		if at >= from && at < to || p.usedAt[at] == 0 {
			continue
		}
		inStep := func(i int) bool {
			return i >= 0 && i < len(p.usedAt) && p.usedAt[i] != 0 && numbers[i].Load() == numbers[at].Load()
		}
		for from = at; inStep(from - 1); {
			from--
		}
		for to = from; inStep(to); to++ {
			p.usedAt[to] = p.clock
		}
	}
}
