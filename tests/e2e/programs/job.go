// Burns CPU three calls below main.
package main

var total uint64

//go:noinline
func stir() {
	for i := uint64(0); i < 1000000; i++ {
		total = total*31 + i
	}
}

//go:noinline
func work() {
	for i := 0; i < 300; i++ {
		stir()
	}
}

func main() {
	work()
}
