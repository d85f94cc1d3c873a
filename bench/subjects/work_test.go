// With HOT_ROUNDS=2, hot takes a fifth of the time.
package work

import (
	"os"
	"strconv"
	"testing"
)

var state uint64 = 1

//go:noinline
func hot(rounds int) {
	value := state
	for i := 0; i < rounds*20000; i++ {
		value = (value ^ value>>7) * 6364136223846793005
	}
	state = value
}

//go:noinline
func parse() {
	value := state
	for i := 0; i < 160000; i++ {
		value = (value ^ value>>7) * 2862933555777941757
	}
	state = value
}

func BenchmarkWork(b *testing.B) {
	rounds, _ := strconv.Atoi(os.Getenv("HOT_ROUNDS"))
	for i := 0; i < b.N; i++ {
		hot(rounds)
		parse()
	}
}
