package process

import (
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"
)

const loopback = "127.0.0.1"

// socket is one provider's listener. It keeps one address for the whole
// scenario, since a job may store the address or derive keys from it.
type socket struct {
	provider string
	server   *http.Server
	address  *net.TCPAddr

	mu       sync.Mutex
	changed  sync.Cond
	open     map[net.Conn]bool
	accepted map[string]bool // remote addresses, since the last drain began
}

func listen(provider string, server *http.Server, onRequest func()) (*socket, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(loopback)})
	if err != nil {
		return nil, fmt.Errorf("cannot open a port on loopback: %w", err)
	}
	s := &socket{provider: provider, server: server, address: listener.Addr().(*net.TCPAddr), open: map[net.Conn]bool{}, accepted: map[string]bool{}}
	s.changed.L = &s.mu
	server.ConnState = func(conn net.Conn, state http.ConnState) {
		s.mu.Lock()
		defer s.mu.Unlock()
		switch state {
		case http.StateNew:
			s.open[conn], s.accepted[conn.RemoteAddr().String()] = true, true
		case http.StateActive:
			onRequest()
		case http.StateClosed, http.StateHijacked:
			delete(s.open, conn)
		case http.StateIdle:
		}
		s.changed.Broadcast()
	}
	go server.Serve(listener) //nolint:errcheck // it ends when the server is closed
	return s, nil
}

func (s *socket) url() string  { return "http://" + s.address.String() }
func (s *socket) port() string { return strconv.Itoa(s.address.Port) }

// drain returns when every connection that the job opened has been dealt with.
// Connections are accepted in order, so once one of our own has come through,
// none of the job's is still waiting in the kernel.
func (s *socket) drain() {
	s.mu.Lock()
	clear(s.accepted)
	s.mu.Unlock()
	marker := ""
	if conn, err := net.DialTCP("tcp", nil, s.address); err == nil {
		marker = conn.LocalAddr().String()
		conn.Close()
	}
	// A process that left the job's group may keep a connection open.
	impatience := time.AfterFunc(5*time.Second, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.accepted[marker] = true
		for conn := range s.open {
			conn.Close()
		}
		s.changed.Broadcast()
	})
	defer impatience.Stop()
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.open) > 0 || marker != "" && !s.accepted[marker] {
		s.changed.Wait()
	}
}
