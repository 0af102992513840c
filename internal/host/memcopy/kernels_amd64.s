#include "textflag.h"

#define LOAD_BLOCK \
	VMOVDQU (SI), Y0   \
	VMOVDQU 32(SI), Y1 \
	VMOVDQU 64(SI), Y2 \
	VMOVDQU 96(SI), Y3

#define STORE_BLOCK(move) \
	move Y0, (DI)   \
	move Y1, 32(DI) \
	move Y2, 64(DI) \
	move Y3, 96(DI)

#define NEXT_BLOCK \
	ADDQ $128, SI \
	ADDQ $128, DI \
	SUBQ $128, CX

// func copyBlocks(to, from *byte, size int)
TEXT ·copyBlocks(SB), NOSPLIT, $0-24
	MOVQ to+0(FP), DI
	MOVQ from+8(FP), SI
	MOVQ size+16(FP), CX
	PCALIGN $32

	// The hardware prefetcher stops at each page.
loop:
	PREFETCHT0 2048(DI)
	PREFETCHT0 2112(DI)
	PREFETCHT0 2048(SI)
	PREFETCHT0 2112(SI)
	LOAD_BLOCK
	STORE_BLOCK(VMOVDQA)
	NEXT_BLOCK
	JNZ loop
	VZEROUPPER
	RET

// func copyString(to, from *byte, size int)
TEXT ·copyString(SB), NOSPLIT, $0-24
	MOVQ to+0(FP), DI
	MOVQ from+8(FP), SI
	MOVQ size+16(FP), CX
	REP; MOVSB
	RET

// func streamBlocks(to, from *byte, size int)
TEXT ·streamBlocks(SB), NOSPLIT, $0-24
	MOVQ to+0(FP), DI
	MOVQ from+8(FP), SI
	MOVQ size+16(FP), CX
	PCALIGN $32

loop:
	PREFETCHT1 4096(SI)
	PREFETCHT1 4160(SI)
	LOAD_BLOCK
	STORE_BLOCK(VMOVNTDQ)
	NEXT_BLOCK
	JNZ loop
	VZEROUPPER
	RET

// func streamLines(to, from *byte, size int)
TEXT ·streamLines(SB), NOSPLIT, $0-24
	MOVQ to+0(FP), DI
	MOVQ from+8(FP), SI
	MOVQ size+16(FP), CX
	PCALIGN $32

loop:
	PREFETCHT1 4096(SI)
	PREFETCHT1 4160(SI)
	VMOVDQU64  (SI), Z0
	VMOVDQU64  64(SI), Z1
	VMOVNTDQ   Z0, (DI)
	VMOVNTDQ   Z1, 64(DI)
	NEXT_BLOCK
	JNZ        loop
	VZEROUPPER
	RET

// func fence()
TEXT ·fence(SB), NOSPLIT, $0-0
	SFENCE
	RET
