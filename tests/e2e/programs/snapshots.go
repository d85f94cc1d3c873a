// Appends three snapshots of each of its profiles to one text file, as `curl >>` would.
package main

import (
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"sync"
	"time"
)

var kept [][]byte

func contend() {
	var lock sync.Mutex
	var group sync.WaitGroup
	lock.Lock()
	for i := 0; i < 200; i++ {
		group.Add(1)
		go func() { lock.Lock(); time.Sleep(time.Microsecond); lock.Unlock(); group.Done() }()
		kept = append(kept, make([]byte, 100000))
	}
	time.Sleep(50 * time.Millisecond)
	lock.Unlock()
	group.Wait()
}

func write(name string, debug int, path string) {
	file, _ := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o666)
	pprof.Lookup(name).WriteTo(file, debug)
	file.Close()
}

func main() {
	runtime.SetMutexProfileFraction(5)
	for round := 1; round <= 3; round++ {
		for i := 0; i < 10; i++ {
			go time.Sleep(time.Hour)
		}
		contend()
		runtime.GC()
		runtime.GC()
		for _, name := range []string{"heap", "mutex", "goroutine", "threadcreate"} {
			write(name, 0, fmt.Sprint(name, round, ".pprof"))
			write(name, 1, name+".txt")
		}
		// A server writes each dump from a new goroutine.
		done := make(chan int)
		go func() { write("goroutine", 2, "dump.txt"); done <- runtime.NumGoroutine() }()
		fmt.Println(<-done)
	}
}
