package harness

import (
	"net/http"
	"regexp"
	"sync/atomic"
)

// A Matcher picks requests.
type Matcher func(Request) bool

// Match picks requests by a pattern for "METHOD /service/path", such as `POST .*/floatingips$`.
func Match(pattern string) Matcher {
	compiled := regexp.MustCompile(pattern)
	return func(r Request) bool { return compiled.MatchString(r.Method + " " + r.Path) }
}

// Always hands every matching request to the hook, in place of any earlier fault.
func (e *Env) Always(match Matcher, hook Hook) {
	e.Gate.SetHook(func(x *Exchange) {
		if match(x.Request) {
			hook(x)
		}
	})
}

// Once hands the nth matching request, counted from 1, to the hook, in place
// of any earlier fault. The test fails if that request never comes.
func (e *Env) Once(match Matcher, nth int, hook Hook) {
	var seen atomic.Int64
	e.Always(match, func(x *Exchange) {
		if seen.Add(1) == int64(nth) {
			hook(x)
		}
	})
	e.t.Cleanup(func() {
		if n := seen.Load(); n < int64(nth) && !e.t.Failed() {
			e.t.Errorf("the fault waited for request %d of its kind, and only %d came", nth, n)
		}
	})
}

// Heal removes the fault.
func (e *Env) Heal() { e.Gate.SetHook(nil) }

// Answer is a hook that answers with the status; the cloud never sees the request.
func Answer(status int) Hook {
	return func(x *Exchange) { x.Answer(status) }
}

// LoseReply is a hook that lets the cloud do the work, and answers 504.
func LoseReply(x *Exchange) {
	x.Commit()
	x.Answer(http.StatusGatewayTimeout)
}

// HangUp is a hook that lets the cloud do the work, and closes the connection.
func HangUp(x *Exchange) {
	x.Commit()
	x.HangUp()
}

// KillBefore is a hook that kills the binary; the cloud never sees the request.
func (e *Env) KillBefore(x *Exchange) {
	e.Kill()
	x.HangUp()
}

// KillAfter is a hook that kills the binary and then lets the cloud do the work.
func (e *Env) KillAfter(x *Exchange) {
	e.Kill()
	HangUp(x)
}
