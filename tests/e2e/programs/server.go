// Serves net/http/pprof on a free port, which it prints, while it keeps a core a little busy.
package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
	_ "net/http/pprof"
	"runtime"
	"sync"
	"time"
)

var kept, garbage []byte
var turn sync.Mutex

//go:noinline
func burn() {
	kept = make([]byte, 32<<20)
	for {
		for start := time.Now(); time.Since(start) < 20*time.Millisecond; {
			kept[0]++
		}
		time.Sleep(40 * time.Millisecond)
	}
}

// Two of these give the mutex, block and allocs profiles something in every second.
func takeTurns() {
	for {
		turn.Lock()
		garbage = make([]byte, 1<<20)
		runtime.GC() // Go counts an allocation only after a collection.
		time.Sleep(100 * time.Millisecond)
		turn.Unlock()
	}
}

func main() {
	runtime.SetMutexProfileFraction(1)
	runtime.SetBlockProfileRate(1)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go burn()
	go takeTurns()
	go takeTurns()
	fmt.Println(listener.Addr())
	log.Fatal(http.Serve(listener, nil))
}
