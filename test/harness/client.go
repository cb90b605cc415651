package harness

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"berth/contrib/simcloud"
)

// A Kind is a collection of the API. In its path, {project} stands for the caller's project.
type Kind struct{ Name, Path, one, many string }

// The kinds of resource. Their names are a census's keys.
var (
	Networks       = Kind{"networks", "/network/v2.0/networks", "network", "networks"}
	Subnets        = Kind{"subnets", "/network/v2.0/subnets", "subnet", "subnets"}
	Routers        = Kind{"routers", "/network/v2.0/routers", "router", "routers"}
	Ports          = Kind{"ports", "/network/v2.0/ports", "port", "ports"}
	SecurityGroups = Kind{"security_groups", "/network/v2.0/security-groups", "security_group", "security_groups"}
	Rules          = Kind{"rules", "/network/v2.0/security-group-rules", "security_group_rule", "security_group_rules"}
	FloatingIPs    = Kind{"floating_ips", "/network/v2.0/floatingips", "floatingip", "floatingips"}
	Servers        = Kind{"servers", "/compute/v2.1/servers", "server", "servers"}
	ServerGroups   = Kind{"server_groups", "/compute/v2.1/os-server-groups", "server_group", "server_groups"}
	Keypairs       = Kind{"keypairs", "/compute/v2.1/os-keypairs", "keypair", "keypairs"}
	Images         = Kind{"images", "/image/v2/images", "", "images"}
	Volumes        = Kind{"volumes", "/volume/v3/{project}/volumes", "volume", "volumes"}
	Snapshots      = Kind{"snapshots", "/volume/v3/{project}/snapshots", "snapshot", "snapshots"}
	Backups        = Kind{"backups", "/volume/v3/{project}/backups", "backup", "backups"}
	Attachments    = Kind{"attachments", "/volume/v3/{project}/attachments", "attachment", "attachments"}
	LoadBalancers  = Kind{"load_balancers", "/load-balancer/v2.0/lbaas/loadbalancers", "loadbalancer", "loadbalancers"}
	Listeners      = Kind{"listeners", "/load-balancer/v2.0/lbaas/listeners", "listener", "listeners"}
	Pools          = Kind{"pools", "/load-balancer/v2.0/lbaas/pools", "pool", "pools"}
	Monitors       = Kind{"monitors", "/load-balancer/v2.0/lbaas/healthmonitors", "healthmonitor", "healthmonitors"}
)

// Members is the kind of one pool's members.
func Members(pool string) Kind {
	return Kind{"members", Pools.Path + "/" + pool + "/members", "member", "members"}
}

func (k Kind) in(service string) bool { return strings.HasPrefix(k.Path, service) }

func (k Kind) deletion(id string) string {
	if k == LoadBalancers {
		return k.Path + "/" + id + "?cascade=true"
	}
	return k.Path + "/" + url.PathEscape(id)
}

func (k Kind) wrap(o Object) Object {
	if k.one == "" {
		return o
	}
	return Object{k.one: o}
}

// unwrap also gives a keypair its name as its ID, since that is how paths name it.
func (k Kind) unwrap(reply Object) Object {
	if k.one == "" {
		return reply
	}
	o := reply.Obj(k.one)
	if k == Keypairs {
		o["id"] = o["name"]
	}
	return o
}

// A Client makes plain API calls, for setting up, doing damage and checking.
// Every method but Do ends the test if the cloud refuses.
type Client struct {
	ProjectID string

	t     T
	cloud http.Handler
	token string
}

// A Reply is the cloud's answer. Body is nil unless it is a JSON object.
type Reply struct {
	Status int
	Header http.Header
	Body   Object
	Text   string
}

// Token returns the client's token.
func (c *Client) Token() string { return c.token }

// Do sends a request, with further headers as pairs of name and value.
func (c *Client) Do(method, path string, body Object, headers ...string) Reply {
	text := ""
	if body != nil {
		text = body.String()
	}
	request := httptest.NewRequest(method, "http://127.0.0.1"+strings.ReplaceAll(path, "{project}", c.ProjectID), strings.NewReader(text))
	headers = append([]string{"X-Auth-Token", c.token, "Content-Type", "application/json", "X-OpenStack-Nova-API-Version", "2.52"}, headers...)
	if strings.HasPrefix(path, Attachments.Path) {
		request.Header.Set("OpenStack-API-Version", "volume 3.27")
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	recorder := httptest.NewRecorder()
	c.cloud.ServeHTTP(recorder, request)
	reply := Reply{Status: recorder.Code, Header: recorder.Header(), Text: recorder.Body.String()}
	_ = json.Unmarshal(recorder.Body.Bytes(), &reply.Body)
	return reply
}

// Must is Do for a request that has to succeed.
func (c *Client) Must(method, path string, body Object, headers ...string) Object {
	c.t.Helper()
	reply := c.Do(method, path, body, headers...)
	if reply.Status >= http.StatusBadRequest {
		c.t.Fatalf("%s %s %v: %d %s", method, path, body, reply.Status, reply.Text)
	}
	return reply.Body
}

// List returns all of the project's resources of a kind whose attributes have
// the given values, which are pairs of name and text.
func (c *Client) List(kind Kind, where ...string) []Object {
	c.t.Helper()
	const pageSize = 100
	path, query := kind.Path, url.Values{}
	if kind == Servers || kind.in(simcloud.Volume) {
		path += "/detail"
	}
	if kind.in(simcloud.Network) {
		query.Set("project_id", c.ProjectID)
	}
	var all []Object
	for {
		page := c.Must(http.MethodGet, path+"?"+query.Encode(), nil).Objs(kind.many)
		all = append(all, page...)
		if len(page) != pageSize || kind == Keypairs {
			break
		}
		query.Set("marker", page[pageSize-1].ID())
		if kind == ServerGroups {
			query = url.Values{"offset": {strconv.Itoa(len(all))}}
		}
	}
	if kind == Keypairs {
		for i, wrapped := range all {
			all[i] = kind.unwrap(wrapped)
		}
	}
	for pair := range slices.Chunk(where, 2) {
		all = slices.DeleteFunc(all, func(o Object) bool { return o.Str(pair[0]) != pair[1] })
	}
	return all
}

// One is List where exactly one resource has to match.
func (c *Client) One(kind Kind, where ...string) Object {
	c.t.Helper()
	found := c.List(kind, where...)
	if len(found) != 1 {
		c.t.Fatalf("want one of %s with %q, have %d: %v", kind.Name, where, len(found), found)
	}
	return found[0]
}

// Named returns the one resource of this name.
func (c *Client) Named(kind Kind, name string) Object {
	c.t.Helper()
	return c.One(kind, "name", name)
}

// Get returns the resource, or nil if it does not exist.
func (c *Client) Get(kind Kind, id string) Object {
	c.t.Helper()
	reply := c.Do(http.MethodGet, kind.Path+"/"+url.PathEscape(id), nil)
	if reply.Status == http.StatusNotFound {
		return nil
	}
	if reply.Status != http.StatusOK {
		c.t.Fatalf("GET %s %s: %d %s", kind.Name, id, reply.Status, reply.Text)
	}
	return kind.unwrap(reply.Body)
}

// Create makes a resource and returns it once it is no longer being built.
func (c *Client) Create(kind Kind, attributes Object) Object {
	c.t.Helper()
	made := kind.unwrap(c.Must(http.MethodPost, kind.Path, kind.wrap(attributes)))
	return c.settle(kind, made)
}

// Update changes a resource and returns it once the change is done.
func (c *Client) Update(kind Kind, id string, changes Object) Object {
	c.t.Helper()
	return c.settle(kind, kind.unwrap(c.Must(http.MethodPut, kind.Path+"/"+id, kind.wrap(changes))))
}

// Delete removes a resource, a load balancer with its parts, and waits until it is gone.
// A server that is only SOFT_DELETED counts as gone.
func (c *Client) Delete(kind Kind, id string) {
	c.t.Helper()
	c.Must(http.MethodDelete, kind.deletion(id), nil)
	c.Until(kind.Name+" "+id+" to go", func() bool {
		left := c.Get(kind, id)
		return left == nil || left.Str("status") == "SOFT_DELETED"
	})
	c.awaitLoadBalancers(kind)
}

func (c *Client) settle(kind Kind, o Object) Object {
	c.t.Helper()
	if !slices.Contains([]Kind{Servers, Volumes, Snapshots, Backups}, kind) && !kind.in(simcloud.LoadBalancer) {
		return o
	}
	id := o.ID()
	c.Until(kind.Name+" "+id+" to settle", func() bool {
		o = c.Get(kind, id)
		return !busy(o)
	})
	c.awaitLoadBalancers(kind)
	return o
}

// awaitLoadBalancers waits, after a change to a part, until its load balancer takes the next.
func (c *Client) awaitLoadBalancers(changed Kind) {
	c.t.Helper()
	if changed.in(simcloud.LoadBalancer) && changed != LoadBalancers {
		c.Until("the load balancers to settle", func() bool { return !slices.ContainsFunc(c.List(LoadBalancers), busy) })
	}
}

// Settle waits until no server, volume or load balancer of the project is being built, changed or deleted.
func (c *Client) Settle() {
	c.t.Helper()
	for _, kind := range []Kind{LoadBalancers, Servers, Volumes} {
		c.Until(kind.Name+" to settle", func() bool { return !slices.ContainsFunc(c.List(kind), busy) })
	}
}

func busy(o Object) bool {
	status := cmp.Or(o.Str("provisioning_status"), o.Str("status"))
	return strings.HasPrefix(status, "PENDING_") || o["OS-EXT-STS:task_state"] != nil ||
		slices.Contains([]string{"BUILD", "creating", "downloading", "deleting", "detaching", "backing-up", "restoring", "restoring-backup"}, status)
}

// patience is far more than anything takes on a busy lab. It only keeps a hung test from hanging the suite.
const patience = 5 * time.Minute

// Until polls until done returns true.
func (c *Client) Until(what string, done func() bool) {
	c.t.Helper()
	pause := 20 * time.Millisecond
	if OnLab() {
		pause = 700 * time.Millisecond
	}
	for deadline := time.Now().Add(patience); !done(); time.Sleep(pause) {
		if time.Now().After(deadline) {
			c.t.Fatalf("gave up waiting for %s", what)
		}
	}
}
