package simcloud

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

// A Gate stands in front of a cloud, simulated or not. It logs every request,
// and lets a hook decide what becomes of it.
type Gate struct {
	Cloud http.Handler

	mu          sync.Mutex
	hook        Hook
	log         []Request
	lateCommits tally
}

// A Hook sees each request before the cloud does; hooks run concurrently.
// Unless it has answered or hung up, the request then goes on as usual.
type Hook func(*Exchange)

// Request is one entry of a gate's log.
type Request struct {
	Time         time.Time
	Method, Path string
	Query        url.Values
	Header       http.Header
	Body         []byte
	// Status is what the client got: 0 if the connection was closed, or not yet.
	Status int
	// RequestID is the cloud's own ID for the request, if it got that far.
	RequestID string
}

// IsWrite reports whether the request may change the cloud. Logging in does not.
func (r Request) IsWrite() bool {
	return r.Method != http.MethodGet && r.Method != http.MethodHead && !strings.HasSuffix(r.Path, "/auth/tokens")
}

// String returns the request as a line for a failing test's message.
func (r Request) String() string {
	target := url.URL{Path: r.Path, RawQuery: r.Query.Encode()}
	line := fmt.Sprintf("%s %s -> %d", r.Method, &target, r.Status)
	if r.IsWrite() {
		line += " " + string(bytes.TrimSpace(r.Body))
	}
	return line
}

// An Exchange is a request that waits at the gate.
type Exchange struct {
	Request

	gate     *Gate
	raw      *http.Request
	commit   sync.Once
	reply    *httptest.ResponseRecorder
	injected *httptest.ResponseRecorder
	hungUp   bool
}

// Commit has the cloud do the work now, once, and returns its reply, which the hook may edit.
func (x *Exchange) Commit() *httptest.ResponseRecorder {
	x.commit.Do(func() {
		x.raw.Body, x.raw.ContentLength = io.NopCloser(bytes.NewReader(x.Body)), int64(len(x.Body))
		x.reply = httptest.NewRecorder()
		x.gate.Cloud.ServeHTTP(x.reply, x.raw)
	})
	return x.reply
}

// CommitAfter has the cloud do the work later, whatever the client is told now.
func (x *Exchange) CommitAfter(delay time.Duration) {
	x.gate.lateCommits.add(+1)
	time.AfterFunc(delay, func() {
		defer x.gate.lateCommits.add(-1)
		x.Commit()
	})
}

// Answer gives the client a proxy's plain error. After Commit, that is a lost reply.
func (x *Exchange) Answer(status int) { x.Reply(status, "injected fault") }

// Reply gives the client this status and body. The hook may add to the headers that it returns.
func (x *Exchange) Reply(status int, body string) http.Header {
	x.injected = httptest.NewRecorder()
	x.injected.Code, x.injected.Body = status, bytes.NewBufferString(body)
	if strings.HasPrefix(body, "{") {
		x.injected.Header().Set("Content-Type", "application/json")
	}
	return x.injected.Header()
}

// HangUp closes the connection without a reply.
func (x *Exchange) HangUp() { x.hungUp = true }

// SetHook replaces the hook; nil removes it.
func (g *Gate) SetHook(hook Hook) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.hook = hook
}

// Log returns the requests so far, in order of arrival.
func (g *Gate) Log() []Request {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.log)
}

// AwaitLateCommits returns when the cloud has done all that CommitAfter put off.
func (g *Gate) AwaitLateCommits() { g.lateCommits.awaitZero() }

// ServeHTTP logs the request and passes it through the hook to the cloud.
func (g *Gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // The client has gone.
	}
	// A cloud finishes what it was asked, even if the client dies meanwhile.
	x := &Exchange{gate: g, raw: r.Clone(context.WithoutCancel(r.Context())), Request: Request{
		Time: time.Now(), Method: r.Method, Path: r.URL.Path, Query: r.URL.Query(), Header: r.Header, Body: body,
	}}
	g.mu.Lock()
	hook, entry := g.hook, len(g.log)
	g.log = append(g.log, x.Request)
	g.mu.Unlock()

	if hook != nil {
		hook(x)
	}
	if x.hungUp {
		panic(http.ErrAbortHandler)
	}
	reply := x.injected
	if reply == nil {
		reply = x.Commit()
	}
	g.mu.Lock()
	g.log[entry].Status, g.log[entry].RequestID = reply.Code, reply.Header().Get("X-Openstack-Request-Id")
	g.mu.Unlock()

	maps.Copy(w.Header(), reply.Header())
	w.Header().Del("Content-Length")
	w.WriteHeader(reply.Code)
	_, _ = w.Write(reply.Body.Bytes())
}
