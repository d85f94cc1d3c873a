// Serves net/http/pprof on a free port, which it prints, while it keeps a core a little busy.
package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
	_ "net/http/pprof"
	"time"
)

var kept []byte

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

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go burn()
	fmt.Println(listener.Addr())
	log.Fatal(http.Serve(listener, nil))
}
