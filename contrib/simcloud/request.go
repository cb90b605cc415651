package simcloud

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A request is one API call, with its caller.
type request struct {
	*http.Request
	service string
	body    Object
	query   url.Values
	reply   http.Header
	project *Project
	admin   bool
	// quirks is the cloud's profile, or the zero one for an exempt token.
	quirks Profile
}

// A handler returns the status and body of its reply. Like the services that
// it imitates, it refuses by raising: it panics with a refusal, from any depth,
// and serve turns that into the service's error document.
type handler func(*request) (int, any)

type refusal struct {
	status  int
	kind    string // Neutron's name for the error
	message string
}

func refuse(status int, format string, args ...any) refusal {
	return refusal{status: status, message: fmt.Sprintf(format, args...)}
}

func (f refusal) as(kind string) refusal {
	f.kind = kind
	return f
}

var unauthorized = refuse(http.StatusUnauthorized, "The request you have made requires authentication.")

var internalError = refuse(http.StatusInternalServerError, "Request Failed: internal server error while processing your request.")

func (r *request) noSuchPath() refusal {
	return refuse(http.StatusNotFound, "The resource could not be found.")
}

// document returns the refusal in the shape that the service gives it.
func (f refusal) document(service string) Object {
	switch {
	case f.status == http.StatusUnauthorized:
	case service == Network:
		kind := cmp.Or(f.kind, "HTTP"+strings.ReplaceAll(http.StatusText(f.status), " ", ""))
		return Object{"NeutronError": Object{"type": kind, "message": f.message, "detail": ""}}
	case service == Compute, service == Volume:
		names := map[int]string{400: "badRequest", 403: "forbidden", 404: "itemNotFound", 409: "conflictingRequest", 413: "overLimit"}
		return Object{cmp.Or(names[f.status], "computeFault"): Object{"code": f.status, "message": f.message}}
	case service == LoadBalancer:
		side := "Client"
		if f.status >= 500 {
			side = "Server"
		}
		return Object{"faultcode": side, "faultstring": f.message, "debuginfo": nil}
	case service == Image:
		return Object{"code": fmt.Sprint(f.status, " ", http.StatusText(f.status)), "title": http.StatusText(f.status), "message": f.message}
	}
	return Object{"error": Object{"code": f.status, "title": http.StatusText(f.status), "message": f.message}}
}

// try runs do and returns its refusal, if any.
func try(do func()) (refused *refusal) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case refusal:
			refused = &cause
		default:
			panic(cause)
		}
	}()
	do()
	return nil
}

// handle routes a pattern to a handler that needs a token.
func (c *Cloud) handle(pattern string, h handler) {
	c.handleOpen(pattern, func(r *request) (int, any) {
		c.authenticate(r)
		c.limiter.admit(r, c.now())
		if r.service == LoadBalancer && r.quirks.NoOctavia || r.service == Volume && r.quirks.NoCinder {
			panic(r.noSuchPath())
		}
		return h(r)
	})
}

// handleOpen routes a pattern to a handler that anyone may call.
func (c *Cloud) handleOpen(pattern string, h handler) {
	c.mux.HandleFunc(pattern, func(w http.ResponseWriter, raw *http.Request) {
		body, err := io.ReadAll(raw.Body)
		if err != nil {
			return // The client has gone.
		}
		service, _, _ := strings.Cut(raw.URL.Path[1:], "/")
		r := &request{Request: raw, service: "/" + service, query: raw.URL.Query(), reply: w.Header(), quirks: c.profile}
		status, reply := c.serve(r, body, h)
		w.WriteHeader(status)
		_, _ = w.Write(reply)
	})
}

func (c *Cloud) serve(r *request, body []byte, h handler) (status int, text []byte) {
	defer c.lock()()
	r.reply.Set("Date", c.now().Format(http.TimeFormat))
	r.reply.Set("X-Openstack-Request-Id", "req-"+newID())
	var reply any
	if refused := try(func() {
		if len(body) > 0 && r.Header.Get("Content-Type") != "application/octet-stream" && json.Unmarshal(body, &r.body) != nil {
			panic(refuse(400, "Malformed request body"))
		}
		status, reply = h(r)
	}); refused != nil {
		status, reply = refused.status, refused.document(r.service)
	}
	if reply == nil {
		return status, nil
	}
	r.reply.Set("Content-Type", "application/json")
	text, err := json.Marshal(reply)
	if err != nil {
		panic(err)
	}
	return status, text
}

// asAdmin returns a caller for work that the cloud does for itself.
func (c *Cloud) asAdmin() *request { return &request{project: c.admin, admin: true} }

// base returns the address at which the caller reached the cloud.
func (r *request) base() string {
	if r.TLS != nil {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

// wrapped returns the object that the body holds under key.
func (r *request) wrapped(key string) Object {
	o := r.body.Obj(key)
	if o == nil {
		panic(refuse(400, "Unable to find '%s' in request body", key))
	}
	return o
}

func (r *request) owns(o Object) bool { return r.admin || o.Str("project_id") == r.project.ID }

// unknownKey returns the first key of o that is not allowed, or "".
func unknownKey(o Object, allowed ...string) string {
	for _, key := range slices.Sorted(maps.Keys(o)) {
		if !slices.Contains(allowed, key) {
			return key
		}
	}
	return ""
}

// page cuts out the rows that the request's limit and marker ask for. If the
// page is full it also returns the query of the next one.
func (r *request) page(rows []Object) (page []Object, next url.Values) {
	limit := cmp.Or(r.quirks.PageSize, 100)
	if asked, _ := strconv.Atoi(r.query.Get("limit")); asked > 0 {
		limit = min(limit, asked)
	}
	if len(rows) < limit {
		return rows, nil
	}
	next = maps.Clone(r.query)
	next.Set("limit", strconv.Itoa(limit))
	next.Set("marker", rows[limit-1].ID())
	return rows[:limit], next
}

// afterMarker returns the rows that follow the request's marker.
func (r *request) afterMarker(rows []Object) []Object {
	marker := r.query.Get("marker")
	if marker == "" {
		return rows
	}
	at := slices.IndexFunc(rows, func(o Object) bool { return o.ID() == marker })
	if at < 0 {
		panic(refuse(400, "marker [%s] not found", marker))
	}
	return rows[at+1:]
}

// listing returns a page as the services wrap it, with the link to the next.
func (r *request) listing(key string, page []Object, next url.Values) Object {
	links := []Object{}
	if next != nil {
		links = append(links, Object{"rel": "next", "href": cmp.Or(r.quirks.LinkBase, r.base()) + r.URL.Path + "?" + next.Encode()})
	}
	return Object{key: page, key + "_links": links}
}

// A limiter counts the requests of the current second.
type limiter struct {
	second time.Time
	count  int
}

func (l *limiter) admit(r *request, now time.Time) {
	if r.quirks.RequestsPerSecond == 0 {
		return
	}
	if second := now.Truncate(time.Second); second != l.second {
		*l = limiter{second: second}
	}
	if l.count++; l.count > r.quirks.RequestsPerSecond {
		r.reply.Set("Retry-After", "1")
		panic(refuse(http.StatusTooManyRequests, "Rate limit exceeded."))
	}
}
