#include "textflag.h"

// CANDIDATES sets a bit of result for each quote in the 32 bytes from at, unless a single backslash is ahead of it.
#define CANDIDATES(at, result) \
	VPCMPEQB  (at-1)(SI)(AX*1), Y1, Y3 \
	VPCMPEQB  (at-2)(SI)(AX*1), Y1, Y4 \
	VPCMPEQB  (at)(SI)(AX*1), Y0, Y2   \
	VPANDN    Y3, Y4, Y4               \
	VPANDN    Y2, Y4, Y4               \
	VPMOVMSKB Y4, result

// func skipTextAVX2(data []byte, i int) int
TEXT ·skipTextAVX2(SB), NOSPLIT, $0-40
	MOVQ         data_base+0(FP), SI
	MOVQ         data_len+8(FP), DX
	MOVQ         i+24(FP), AX
	SUBQ         $64, DX             // DX is the last index at which a step can begin.
	VPBROADCASTB marks<>+0(SB), Y0
	VPBROADCASTB marks<>+1(SB), Y1

step:
	CMPQ   AX, DX
	JGT    done
	CANDIDATES(0, BX)
	CANDIDATES(32, CX)
	ADDQ   $64, AX
	SHLQ   $32, CX
	ORQ    CX, BX
	JZ     step
	BSFQ   BX, BX
	LEAQ   -64(AX)(BX*1), AX

done:
	VZEROUPPER
	MOVQ AX, ret+32(FP)
	RET

DATA marks<>+0(SB)/1, $0x22 // a quote
DATA marks<>+1(SB)/1, $0x5c // a backslash
GLOBL marks<>(SB), RODATA|NOPTR, $2
