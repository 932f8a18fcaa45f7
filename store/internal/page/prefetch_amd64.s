#include "textflag.h"

// func prefetchAt(address uintptr, lines int)
TEXT ·prefetchAt(SB), NOSPLIT, $0-16
	MOVQ address+0(FP), AX
	MOVQ lines+8(FP), CX

next:
	PREFETCHT0 (AX)
	ADDQ       $64, AX
	DECQ       CX
	JG         next
	RET
