package inprocess

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"syscall"
)

// network connects the job to servers in memory. Real sockets would stop the
// bubble's clock.
type network struct {
	listeners map[string]*listener // by host name
	// open counts the connections that a server has not finished with.
	open sync.WaitGroup
}

func (n *network) serve(host string, server *http.Server) {
	if n.listeners == nil {
		n.listeners = map[string]*listener{}
	}
	l := &listener{conns: make(chan net.Conn, 1)}
	n.listeners[host] = l
	server.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateClosed || state == http.StateHijacked {
			n.open.Done()
		}
	}
	go server.Serve(l) //nolint:errcheck // it ends when the listener is closed
}

func (n *network) dial(address string) (net.Conn, error) {
	host, _, _ := net.SplitHostPort(address)
	l := n.listeners[host]
	if l == nil {
		return nil, fmt.Errorf("%s is not part of this scenario", host)
	}
	near, far := net.Pipe()
	client := &clientConn{Conn: near}
	n.open.Add(1)
	l.conns <- serverConn{far, client}
	return client, nil
}

func (n *network) close() {
	for _, l := range n.listeners {
		close(l.conns)
	}
}

type listener struct{ conns chan net.Conn }

func (l *listener) Accept() (net.Conn, error) {
	if conn, ok := <-l.conns; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (*listener) Close() error   { return nil }
func (*listener) Addr() net.Addr { return &net.TCPAddr{} }

// clientConn reports a reset as a socket would.
type clientConn struct {
	net.Conn
	reset atomic.Bool
}

func (c *clientConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if errors.Is(err, io.EOF) && c.reset.Load() {
		err = &net.OpError{Op: "read", Net: "tcp", Err: syscall.ECONNRESET}
	}
	return n, err
}

type serverConn struct {
	net.Conn
	peer *clientConn
}

// SetLinger is how a provider asks for a reset in place of an orderly close.
func (c serverConn) SetLinger(int) error {
	c.peer.reset.Store(true)
	return nil
}
