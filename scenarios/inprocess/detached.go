package inprocess

import (
	"flag"
	"sync"
	"testing"
)

// DetachedT returns a *testing.T for a program that is not a test binary.
// synctest needs a real one, and only the testing package can make it, so this
// starts a test that never ends.
var DetachedT = sync.OnceValue(func() *testing.T {
	if !flag.Parsed() {
		_ = flag.CommandLine.Parse(nil) // or the testing package would parse the program's arguments
	}
	supplied := make(chan *testing.T)
	everything := func(string, string) (bool, error) { return true, nil }
	go testing.Main(everything, []testing.InternalTest{{Name: "Onceproof", F: func(t *testing.T) {
		supplied <- t
		select {}
	}}}, nil, nil)
	return <-supplied
})
