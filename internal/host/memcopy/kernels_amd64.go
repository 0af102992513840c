package memcopy

import (
	"github.com/klauspost/cpuid/v2"
	"golang.org/x/sys/cpu"
)

var (
	hasKernels = cpu.X86.HasAVX2
	// Processors that have AVX-512 but not VBMI lower their clock to run it.
	hasLineStores = cpu.X86.HasAVX512F && cpu.X86.HasAVX512VBMI
	// Go's copy uses string moves only on Intel's processors, but from Zen 5 they beat any loop on AMD's.
	hasQuickStrings = cpuid.CPU.VendorID == cpuid.AMD && cpuid.CPU.Family >= 0x1a && cpu.X86.HasERMS
)

// The kernels need a target that starts a line, and a size of one or more blocks.
//
//go:noescape
func copyBlocks(to, from *byte, size int)

//go:noescape
func copyString(to, from *byte, size int)

//go:noescape
func streamBlocks(to, from *byte, size int)

// streamLines needs hasLineStores. It fills a line with one store, which is a fifth quicker.
//
//go:noescape
func streamLines(to, from *byte, size int)

// fence puts streaming stores before any later store, such as the one that commits them.
func fence()
