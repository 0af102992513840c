package device

// Only a wait for the whole context shows that a consumer who named no stream
// is done. That wait invalidates any graph that another library is capturing,
// and no driver reveals most captures. So released blocks gather, and one wait
// serves them all when their memory is wanted.

// maxQuarantined bounds the driver's allocations that small blocks tie up.
const maxQuarantined = 1024

func (b *Block) quarantine() {
	d, p := b.Location.Device, &b.Location.Device.pool
	p.mu.Lock()
	p.quarantine, p.quarantinedBytes = append(p.quarantine, b), p.quarantinedBytes+b.size
	room := p.limit - p.quarantinedBytes
	p.mu.Unlock()
	if room < 0 || d.Lost() != nil {
		d.endQuarantine()
	} else {
		d.shrinkPool(room)
	}
}

// crowded reports whether enough is in quarantine to be worth the wait, were more memory needed.
func (p *pool) crowded() bool {
	return p.quarantinedBytes > p.limit/8 || len(p.quarantine) >= maxQuarantined
}

// endQuarantine lets the blocks go once all the device's work so far is done.
func (d *Device) endQuarantine() {
	d.pool.mu.Lock()
	blocks, bytes := d.pool.quarantine, d.pool.quarantinedBytes
	d.pool.quarantine, d.pool.quarantinedBytes = nil, 0
	d.pool.mu.Unlock()
	if blocks == nil {
		return
	}
	recycle := func() {
		for _, block := range blocks {
			block.recycle()
		}
	}
	fence, err := d.Fence()
	if err != nil {
		d.AfterStream(d.Stream(Upload), recycle)
		return
	}
	FreeAfter(fence, Dropped, bytes, recycle)
	fence.Release()
}
