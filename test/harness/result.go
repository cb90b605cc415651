package harness

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A Result is what a run did. Its checks end the test if they fail, and return the result for chaining.
type Result struct {
	Exit           int
	Stdout, Stderr string
	// JSON is stdout, if that is a JSON object.
	JSON Object
	// Requests came to the gate during the run, from this or any other process.
	Requests []Request

	t    T
	call string
}

// Killed reports whether a signal ended the run.
func (r *Result) Killed() bool { return r.Exit < 0 }

// Message returns the result's msg, or for a command without JSON all that it printed.
func (r *Result) Message() string { return cmp.Or(r.JSON.Str("msg"), r.Stdout+r.Stderr) }

// Host returns the entry of the result's hosts with this name.
func (r *Result) Host(name string) Object {
	r.t.Helper()
	hosts := r.JSON.Objs("hosts")
	i := slices.IndexFunc(hosts, func(host Object) bool { return host.Str("name") == name })
	r.Require(i >= 0, "a host named %s", name)
	return hosts[i]
}

// Writes returns the requests that may have changed the cloud, the lock's included.
func (r *Result) Writes() []Request { return r.Matching(Request.IsWrite) }

// Matching returns the requests that match.
func (r *Result) Matching(match Matcher) []Request {
	return slices.DeleteFunc(slices.Clone(r.Requests), func(request Request) bool { return !match(request) })
}

// Require ends the test, showing the whole run, unless ok. The format says what was wanted.
func (r *Result) Require(ok bool, format string, args ...any) *Result {
	r.t.Helper()
	if !ok {
		r.t.Fatalf("want %s\n%s", fmt.Sprintf(format, args...), r)
	}
	return r
}

// Succeeds wants exit status 0 and no failure in the result.
func (r *Result) Succeeds() *Result {
	r.t.Helper()
	return r.Require(r.Exit == 0 && !r.JSON.Bool("failed"), "success")
}

// Changes wants success with changed: true.
func (r *Result) Changes() *Result {
	r.t.Helper()
	return r.Succeeds().Require(r.JSON.Bool("changed"), "changed: true")
}

// ChangesNothing wants success with changed: false, and no write.
func (r *Result) ChangesNothing() *Result {
	r.t.Helper()
	return r.Succeeds().Require(!r.JSON.Bool("changed"), "changed: false").WritesNothing()
}

// WritesNothing wants no write, not even the lock.
func (r *Result) WritesNothing() *Result {
	r.t.Helper()
	return r.Require(len(r.Writes()) == 0, "no write")
}

// Fails wants exit status 1 and a message that has all the phrases.
func (r *Result) Fails(phrases ...string) *Result {
	r.t.Helper()
	r.Require(r.Exit == 1 && (r.JSON == nil || r.JSON.Bool("failed")), "failure")
	for _, phrase := range phrases {
		r.Require(strings.Contains(r.Message(), phrase), "%q in the message", phrase)
	}
	return r
}

// Refuses is Fails before any write.
func (r *Result) Refuses(phrases ...string) *Result {
	r.t.Helper()
	return r.Fails(phrases...).WritesNothing()
}

// Warns wants one warning that has all the phrases.
func (r *Result) Warns(phrases ...string) *Result {
	r.t.Helper()
	return r.Require(slices.ContainsFunc(r.JSON.Strs("warnings"), func(warning string) bool {
		return !slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(warning, phrase) })
	}), "a warning with %q", phrases)
}

// String shows the run with its writes and its failed reads.
func (r *Result) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "run: %s\nexit: %d\nmsg: %s\nstdout: %.3000s\nstderr:\n%s", r.call, r.Exit, r.JSON.Str("msg"), r.Stdout, r.Stderr)
	for _, request := range r.Requests {
		if request.IsWrite() || request.Status == 0 || request.Status >= 400 {
			fmt.Fprintf(&text, "  %.300s\n", request)
		}
	}
	return text.String()
}
