// Serves net/http/pprof on a free port, which it prints. /work allocates and contends, and answers
// with the runtime's own counters. Its argument is how many MiB it holds and goroutines it parks.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"net"
	"net/http"
	_ "net/http/pprof"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync"
	"time"
)

var held, garbage []byte

//go:noinline
func park() { select {} }

//go:noinline
func churn(mebibytes int) {
	for i := 0; i < mebibytes; i++ {
		garbage = make([]byte, 1<<20)
	}
	garbage = nil
}

//go:noinline
func contend() {
	var lock sync.Mutex
	done := make(chan bool)
	lock.Lock()
	go func() {
		lock.Lock()
		lock.Unlock()
		done <- true
	}()
	time.Sleep(10 * time.Millisecond)
	lock.Unlock()
	<-done
}

func work(reply http.ResponseWriter, request *http.Request) {
	mebibytes, _ := strconv.Atoi(request.FormValue("mib"))
	churn(mebibytes)
	contend()
	for start := time.Now(); time.Since(start) < 30*time.Millisecond; {
	}
	// The second collection empties the pools, in which the last profile's buffers lie.
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	json.NewEncoder(reply).Encode(map[string]uint64{
		"allocated": stats.TotalAlloc, "in_use": stats.HeapAlloc,
		"goroutines": uint64(runtime.NumGoroutine())})
}

func main() {
	// Every event is recorded, and only /work collects, so a heap profile is as of its answer.
	runtime.MemProfileRate = 1
	runtime.SetMutexProfileFraction(1)
	runtime.SetBlockProfileRate(1)
	debug.SetGCPercent(-1)
	size, _ := strconv.Atoi(os.Args[1])
	held = make([]byte, size<<20)
	for i := 0; i < size; i++ {
		go park()
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	http.HandleFunc("/work", work)
	fmt.Println(listener.Addr())
	log.Fatal(http.Serve(listener, nil))
}
