// Uses 0.6 s of CPU time in heavy, 0.3 s in light, and none in nap.
package main

import (
	"fmt"
	"syscall"
	"time"
)

var kept []byte

func used() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

//go:noinline
func burn(length time.Duration) {
	for end := used() + length; used() < end; {
		sum := 0
		for i := 0; i < 3000000; i++ {
			sum = sum*31 + i
		}
		kept = make([]byte, 65536+sum&1)
	}
}

func heavy() { burn(600 * time.Millisecond) }
func light() { burn(300 * time.Millisecond) }
func nap()   { time.Sleep(300 * time.Millisecond) }

func main() {
	heavy()
	nap()
	light()
	fmt.Println("done")
}
