// Fixed work for bench/gate.py, with a fifth of it in one function. A comment.
package main

import "fmt"

const HOT_PERCENT = 100
const USES_HELPER = 0
const steps = 4000

var table [4096]uint32

//go:noinline
func parse(value uint32) uint32 {
	for i := 0; i < 200*steps; i++ {
		table[value%4096] += value*1664525 + 1013904223
		value = table[value%4096]
	}
	return value
}

//go:noinline
func helper(value uint32) uint32 {
	for i := 0; i < 200*steps; i++ {
		table[value%4096] += value*1664525 + 1013904223
		value = table[value%4096]
	}
	return value
}

//go:noinline
func emit(value uint32) uint32 {
	if USES_HELPER == 1 {
		return helper(value)
	}
	for i := 0; i < 200*steps; i++ {
		table[value%4096] += value*1664525 + 1013904223
		value = table[value%4096]
	}
	return value
}

//go:noinline
func hot(value uint32) uint32 {
	for i := 0; i < HOT_PERCENT*steps; i++ {
		table[value%4096] += value*1664525 + 1013904223
		value = table[value%4096]
	}
	return value
}

func main() {
	value := uint32(1)
	for round := 0; round < 100; round++ {
		value = emit(hot(parse(value)))
	}
	fmt.Println(value)
}
