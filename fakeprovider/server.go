package fakeprovider

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
)

type connectionKey struct{}

// connection is what a handler may know of the connection under a request.
type connection struct {
	conn     net.Conn
	requests int
}

var quiet = log.New(io.Discard, "", 0)

// NewServer returns a server for a provider. Unlike a plain http.Server, it lets
// faults send real TCP resets and tell fresh connections from reused ones. It
// has no timeouts, since they would be faults that no plan asked for.
func NewServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler:  handler,
		ErrorLog: quiet,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connectionKey{}, &connection{conn: conn})
		},
	}
}

// countRequest returns r's place among the requests on its connection, from 1.
func countRequest(r *http.Request) int {
	c, ok := r.Context().Value(connectionKey{}).(*connection)
	if !ok {
		return 1
	}
	c.requests++
	return c.requests
}

// abort resets the connection. It does not return.
func abort(r *http.Request) {
	if c, ok := r.Context().Value(connectionKey{}).(*connection); ok {
		if socket, ok := c.conn.(interface{ SetLinger(int) error }); ok {
			_ = socket.SetLinger(0) // fails only if the connection is already gone
		}
	}
	panic(http.ErrAbortHandler)
}
