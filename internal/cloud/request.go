package cloud

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/gophercloud/gophercloud/v2"
)

const (
	requestDeadline = 2 * time.Minute

	// Each service has its own allowance, so the load balancer never queues behind servers, nor polls behind writes.
	readsInFlight  = 8
	writesInFlight = 4
)

type service struct {
	client        *Client
	name, base    string
	headers       map[string]string
	reads, writes chan struct{}
}

func (c *Client) newService(name, base string) *service {
	return &service{client: c, name: name, base: base, reads: make(chan struct{}, readsInFlight), writes: make(chan struct{}, writesInFlight)}
}

// An endpoint is a URL of a service.
type endpoint struct {
	*service
	path    []string
	query   url.Values
	ifMatch string

	likelyGone bool // a 404 only confirms what is known otherwise
}

func (s *service) at(path ...string) endpoint { return endpoint{service: s, path: path} }

// where adds a filter. Several values mean any of them.
func (e endpoint) where(key string, values ...string) endpoint {
	query := url.Values{key: values}
	maps.Copy(query, e.query)
	e.query = query
	return e
}

// errEmptyID guards the boundary: an empty ID turns a URL into its collection's, and an empty filter selects everything.
var errEmptyID = errors.New("internal error: a request would have carried an empty ID")

func (e endpoint) url() (string, error) {
	address := e.base
	for _, segment := range e.path {
		address += "/" + url.PathEscape(segment)
	}
	empty := slices.Contains(e.path, "")
	for _, values := range e.query {
		empty = empty || len(values) == 0 || slices.Contains(values, "")
	}
	if len(e.query) > 0 {
		address += "?" + e.query.Encode()
	}
	if empty {
		return "", fmt.Errorf("%w: %s", errEmptyID, address)
	}
	return address, nil
}

// fields are the JSON of a request.
type fields map[string]any

// with adds the value, unless it is the zero value.
func (f fields) with(key string, value any) fields {
	if value != "" && value != 0 && value != false && value != (*bool)(nil) {
		f[key] = value
	}
	return f
}

// An id is text in a request that must not be empty.
type id string

func (i id) MarshalJSON() ([]byte, error) {
	if i == "" {
		return nil, errEmptyID
	}
	return json.Marshal(string(i))
}

// A reply is a JSON object whose members are decoded on demand.
type reply struct {
	members map[string]json.RawMessage
	date    time.Time
}

func member[T any](r reply, key string) (value T, err error) {
	if err := json.Unmarshal(r.members[key], &value); err != nil {
		return value, fmt.Errorf("the cloud's reply has no readable %q: %w", key, err)
	}
	return value, nil
}

// once sends one request, with no retry.
func (e endpoint) once(ctx context.Context, method string, body fields) (r reply, err error) {
	address, err := e.url()
	if err != nil {
		return r, err
	}
	options := &gophercloud.RequestOpts{OkCodes: []int{200, 201, 202, 204}, MoreHeaders: e.headers}
	if len(e.path) == 0 { // a service's root lists its versions
		options.OkCodes = append(options.OkCodes, http.StatusMultipleChoices)
	}
	if body != nil {
		encoded, err := json.Marshal(body)
		if err != nil {
			return r, err
		}
		options.JSONBody = json.RawMessage(encoded)
	}
	if e.ifMatch != "" {
		options.MoreHeaders = map[string]string{"If-Match": e.ifMatch}
	}
	isAction := len(e.path) > 0 && e.path[len(e.path)-1] == "action" // Nova answers those with no body
	if method == http.MethodGet || method == http.MethodPost && !isAction {
		options.JSONResponse = &r.members
	}
	allowance := e.writes
	if method == http.MethodGet {
		allowance = e.reads
	}
	select {
	case allowance <- struct{}{}:
		defer func() { <-allowance }()
	case <-ctx.Done():
		return r, context.Cause(ctx)
	}
	if method != http.MethodGet && e.service != e.client.locks {
		if err := e.client.awaitLease(ctx); err != nil {
			return r, err
		}
	}
	response, err := e.client.provider.Request(ctx, method, address, options) //nolint:bodyclose // gophercloud closes it
	if err != nil && ctx.Err() != nil {
		return r, context.Cause(ctx)
	} else if err != nil {
		return r, e.client.explain(e.name, err)
	}
	r.date = cloudTime(response.Header)
	return r, nil
}

// retry repeats an attempt while its failure may pass: eight times, and for longer if the cloud only asks us to slow down.
func retry(ctx context.Context, attempt func() error) error {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.Multiplier, pauses.MaxInterval = 200*time.Millisecond, 2, 10*time.Second
	for failures, throttles := 0, 0; ; {
		err := attempt()
		if status(err) == http.StatusTooManyRequests {
			throttles++
		} else {
			failures++
		}
		if !passing(err) || failures == 8 || throttles == 40 {
			return err
		}
		f, _ := errors.AsType[*failure](err)
		if stopped := sleep(ctx, pauses.NextBackOff()+min(max(f.retryAfter, 0), time.Minute)); stopped != nil {
			return fmt.Errorf("%w, after: %s", stopped, err.Error())
		}
	}
}

// send repeats a request that is safe to repeat.
func (e endpoint) send(ctx context.Context, method string, body fields) (r reply, err error) {
	err = retry(ctx, func() error {
		if method == http.MethodGet {
			r, err = e.read(ctx)
		} else {
			r, err = e.once(ctx, method, body)
		}
		return err
	})
	return r, err
}

// read believes that something is missing or forbidden only when it hears so twice in a row.
func (e endpoint) read(ctx context.Context) (r reply, err error) {
	previous := 0
	if e.likelyGone {
		previous = http.StatusNotFound
	}
	for range 3 {
		r, err = e.once(ctx, http.MethodGet, nil)
		if !unavailable(err) || status(err) == previous {
			break
		}
		previous = status(err)
	}
	return r, err
}

func get[T any](ctx context.Context, e endpoint, key string) (value T, err error) {
	r, err := e.send(ctx, http.MethodGet, nil)
	if err != nil {
		return value, err
	}
	return member[T](r, key)
}

func (e endpoint) put(ctx context.Context, body fields) error {
	_, err := e.send(ctx, http.MethodPut, body)
	return err
}

// delete counts what is gone already as deleted.
func (e endpoint) delete(ctx context.Context) error {
	err := e.remove(ctx, http.MethodDelete, nil)
	if err == nil {
		e.client.memory.forget(e.path[len(e.path)-1])
	}
	return err
}

func (e endpoint) remove(ctx context.Context, method string, body fields) error {
	var err error
	_, stopped := pollFor(ctx, 8*time.Second, func(ctx context.Context) (bool, error) {
		_, err = e.send(ctx, method, body)
		return !inUse(err), nil
	})
	if isGone(err) {
		return nil
	}
	return errors.Join(err, stopped)
}

// create sends a POST that must take effect once. None has an idempotency key, so whenever the outcome is in doubt,
// find looks for the result before anything is sent again.
func create[T any](ctx context.Context, e endpoint, key string, body fields, find func(context.Context) (*T, error)) (made T, err error) {
	doubted := false
	err = retry(ctx, func() error {
		r, err := e.once(ctx, http.MethodPost, body)
		if err == nil {
			made, err = member[T](r, key)
			return err
		}
		if doubted = doubted || doubt(err) > 0; !doubted && status(err) != http.StatusConflict {
			return err
		}
		found, lookErr := pollFor(ctx, doubt(err), func(ctx context.Context) (bool, error) {
			existing, err := find(ctx)
			if existing != nil {
				made = *existing
			}
			return existing != nil, err
		})
		if found || lookErr != nil {
			return final(lookErr)
		}
		return err
	})
	return made, err
}

// logged reports each request. It leaves out headers and bodies, which is where secrets are.
type logged struct {
	next http.RoundTripper
	log  func(string)
}

func (l logged) RoundTrip(request *http.Request) (*http.Response, error) {
	started := time.Now()
	response, err := l.next.RoundTrip(request)
	if l.log != nil {
		outcome := "no answer"
		if err == nil {
			outcome = strings.TrimSpace(fmt.Sprintf("%d %s", response.StatusCode, Printable(requestID(response.Header))))
		}
		l.log(fmt.Sprintf("%s %s: %s, %d ms", request.Method, request.URL.Redacted(), outcome, time.Since(started).Milliseconds()))
	}
	return response, err
}
