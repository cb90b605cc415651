package simcloud

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// An octaviaKind is a load balancer or one of its parts. Every change to a
// part locks the whole load balancer, which each part names in "_lb".
type octaviaKind struct {
	name  string // in bodies
	quota string
	title string // in errors
	table *table
	// settable are the attributes that a POST may give, with their defaults,
	// and readOnly those of them that a PUT may not.
	settable Object
	readOnly []string
	// parent returns the load balancer that a new part goes into.
	parent func(r *request, o Object) Object
	// check refuses a new or changed resource that is not valid.
	check func(r *request, lb, o Object)
	// link and unlink keep the references between the parts.
	link, unlink func(lb, o Object)
}

// minorVersions says which version of the API brought an attribute.
var minorVersions = map[string]int{
	"timeout_client_data": 1, "timeout_member_connect": 1, "timeout_member_data": 1, "timeout_tcp_inspect": 1, "backup": 1,
	"tags": 5, "flavor_id": 6, "http_version": 10, "domain_name": 10, "allowed_cidrs": 12, "availability_zone": 14,
}

func (c *Cloud) octaviaVersion() int {
	if c.profile.QueensOctavia {
		return 0
	}
	return 26
}

// providers returns the names of the providers, the default first.
func (c *Cloud) providers() []string {
	switch {
	case c.profile.QueensOctavia:
		return []string{"octavia"}
	case c.profile.OVN:
		return []string{"ovn"}
	}
	return []string{"amphora", "octavia"}
}

func (c *Cloud) routeOctavia() {
	c.handleOpen("GET "+LoadBalancer, c.octaviaVersions)
	routes := map[string]handler{
		"POST /loadbalancers":            c.createLoadBalancer,
		"DELETE /loadbalancers/{id}":     c.deleteLoadBalancer,
		"GET /loadbalancers/{id}/status": c.showStatusTree,
		"PUT /pools/{pool}/members":      c.replaceMembers,
		"PUT /quotas/{target}":           c.setQuotas("quota", 202),
		"GET /quotas/{target}": func(r *request) (int, any) {
			_, limits := c.quotas(r)
			return 200, Object{"quota": limits}
		},
	}
	for path, k := range map[string]octaviaKind{
		"/loadbalancers": c.loadBalancerKind(), "/listeners": c.listenerKind(), "/pools": c.poolKind(),
		"/pools/{pool}/members": c.memberKind(), "/healthmonitors": c.monitorKind(),
	} {
		routes["GET "+path] = func(r *request) (int, any) { return c.listOctavia(r, k) }
		routes["GET "+path+"/{id}"] = func(r *request) (int, any) {
			return 200, Object{k.name: k.find(r, r.PathValue("id")).public(r.query["fields"]...)}
		}
		routes["PUT "+path+"/{id}"] = func(r *request) (int, any) { return c.updatePart(r, k) }
		if k.parent != nil {
			routes["POST "+path] = func(r *request) (int, any) { return c.createPart(r, k) }
			routes["DELETE "+path+"/{id}"] = func(r *request) (int, any) { return c.deletePart(r, k) }
		}
	}
	roots := []string{"/v2.0/lbaas"}
	if !c.profile.QueensOctavia {
		roots = append(roots, "/v2/lbaas")
		for _, k := range c.octaviaCatalogs() {
			routes["GET "+k.path], routes["POST "+k.path] = k.list, k.create
		}
		routes["GET /providers"] = func(*request) (int, any) {
			var list []Object
			for _, name := range c.providers() {
				list = append(list, Object{"name": name, "description": "The " + name + " driver"})
			}
			return 200, Object{"providers": list}
		}
	}
	for route, h := range routes {
		method, path, _ := strings.Cut(route, " ")
		for _, root := range roots {
			c.handle(method+" "+LoadBalancer+root+path, h)
		}
	}
}

func (c *Cloud) octaviaVersions(r *request) (int, any) {
	if c.profile.QueensOctavia {
		return 200, Object{"versions": []Object{{"id": "v1", "status": "DEPRECATED"}, {"id": "v2.0", "status": "CURRENT"}}}
	}
	var versions []Object
	for minor := range c.octaviaVersion() + 1 {
		versions = append(versions, r.version(fmt.Sprint("v2.", minor), "SUPPORTED", "/v2"))
	}
	versions[len(versions)-1]["status"] = "CURRENT"
	return 200, Object{"versions": versions}
}

var octaviaForbidden = refuse(403, "Policy does not allow this request to be performed.")

func (k octaviaKind) find(r *request, id string) Object {
	o := k.table.byID[id]
	if o == nil {
		panic(refuse(404, "%s %s not found.", k.title, id))
	}
	if !r.owns(o) {
		panic(octaviaForbidden)
	}
	return o
}

func (c *Cloud) listOctavia(r *request, k octaviaKind) (int, any) {
	if project := r.query.Get("project_id"); project != "" && !r.owns(Object{"project_id": project}) {
		panic(octaviaForbidden)
	}
	filters, known := map[string][]string{}, c.newPart(r, k, nil)
	for key, values := range r.query {
		switch {
		case r.quirks.IgnoreFilters || key == "sort" || slices.Contains(listControls, key):
		case k.parent != nil && (key == "loadbalancer_id" || key == "load_balancer_id") && k.name != "healthmonitor":
			filters["_lb"] = values
		case key == "pool_id" && k.name == "healthmonitor":
			filters["_pool"] = values
		case known.has(key):
			filters[key] = values
		default:
			panic(refuse(400, "One or more arguments are either duplicate or invalid"))
		}
	}
	if pool := r.PathValue("pool"); pool != "" {
		filters["_pool"] = []string{c.poolKind().find(r, pool).ID()}
	}
	page, next := r.page(filter(r.afterMarker(c.listedRows(r, k.table)), func(o Object) bool { return r.owns(o) && matches(o, filters) }))
	// Octavia's next link drops every filter.
	maps.DeleteFunc(next, func(key string, _ []string) bool { return key != "limit" && key != "marker" })
	return 200, r.listing(k.name+"s", publicAll(page, r.query["fields"]...), next)
}

// settable returns the kind's attributes that this version of the API has.
func (c *Cloud) settable(k octaviaKind) Object {
	all := Object{"name": "", "admin_state_up": true, "tags": []string{}, "project_id": nil}
	maps.Copy(all, k.settable)
	maps.DeleteFunc(all, func(key string, _ any) bool { return minorVersions[key] > c.octaviaVersion() })
	return all
}

func (c *Cloud) checkAttributes(k octaviaKind, given Object, readOnly ...string) {
	settable := c.settable(k)
	for key := range given {
		if !settable.has(key) || slices.Contains(readOnly, key) {
			panic(refuse(400, "Unknown attribute for argument %s: %s", k.name, key))
		}
		if len([]rune(given.Str(key))) > 255 {
			panic(refuse(400, "Invalid input for field/attribute %s. Value should have a maximum character requirement of 255", key))
		}
	}
}

// newPart returns a resource with the given attributes, not yet stored.
func (c *Cloud) newPart(r *request, k octaviaKind, given Object) Object {
	c.checkAttributes(k, given)
	o := c.settable(k)
	maps.Copy(o, given)
	maps.Copy(o, Object{
		"id": newID(), "project_id": cmp.Or(given.Str("project_id"), r.project.ID), "created_at": c.now().Format(bareTime), "updated_at": nil,
		"provisioning_status": "PENDING_CREATE", "operating_status": "OFFLINE",
	})
	return o
}

func (c *Cloud) checkOctaviaQuota(k octaviaKind, project string, more int) {
	if exceeds(len(k.table.where("project_id", project))+more, c.project(project).quotas[LoadBalancer][k.quota]) {
		panic(refuse(403, "Quota has been met for resources: %s", k.title))
	}
}

func checkMutable(lb Object) {
	if lb["provisioning_status"] != "ACTIVE" {
		panic(refuse(409, "Load Balancer %s is immutable and cannot be updated.", lb.ID()))
	}
}

// pend keeps the load balancer locked for a pace. Then its new and changed
// parts are ACTIVE, and the deleted ones gone.
func (c *Cloud) pend(lb Object) {
	lb["provisioning_status"] = "PENDING_UPDATE"
	c.after(1, func() {
		for _, k := range c.partKinds() {
			for _, part := range k.table.where("_lb", lb.ID()) {
				switch part["provisioning_status"] {
				case "PENDING_DELETE":
					c.removePart(k, part)
				case "PENDING_CREATE", "PENDING_UPDATE":
					part["provisioning_status"], part["updated_at"] = "ACTIVE", c.now().Format(bareTime)
				}
			}
		}
		lb["provisioning_status"], lb["updated_at"] = "ACTIVE", c.now().Format(bareTime)
	})
}

// partKinds returns the kinds of part, children before their parents.
func (c *Cloud) partKinds() []octaviaKind {
	return []octaviaKind{c.monitorKind(), c.memberKind(), c.poolKind(), c.listenerKind()}
}

func (c *Cloud) createPart(r *request, k octaviaKind) (int, any) {
	part := c.newPart(r, k, r.wrapped(k.name))
	lb := k.parent(r, part)
	checkMutable(lb)
	c.checkOctaviaQuota(k, lb.Str("project_id"), 1)
	k.check(r, lb, part)
	c.addPart(k, lb, part)
	c.pend(lb)
	return 201, Object{k.name: part.public()}
}

func (c *Cloud) addPart(k octaviaKind, lb, part Object) {
	part["_lb"], part["project_id"] = lb.ID(), lb["project_id"]
	k.link(lb, k.table.add(part))
}

func (c *Cloud) removePart(k octaviaKind, part Object) {
	k.table.remove(part.ID())
	k.unlink(c.loadBalancers.byID[part.Str("_lb")], part)
}

func (c *Cloud) updatePart(r *request, k octaviaKind) (int, any) {
	changes := r.wrapped(k.name)
	c.checkAttributes(k, changes, k.readOnly...)
	part := k.find(r, r.PathValue("id"))
	lb := c.loadBalancers.byID[part.Str("_lb")]
	checkMutable(lb)
	updated := maps.Clone(part)
	maps.Copy(updated, changes)
	k.check(r, lb, updated)
	maps.Copy(part, updated)
	part["provisioning_status"] = "PENDING_UPDATE"
	if k.name == "listener" && part.Str("default_pool_id") != "" {
		c.pools.byID[part.Str("default_pool_id")]["listeners"] = []Object{{"id": part.ID()}}
	}
	c.pend(lb)
	return 200, Object{k.name: part.public()}
}

func (c *Cloud) deletePart(r *request, k octaviaKind) (int, any) {
	part := k.find(r, r.PathValue("id"))
	lb := c.loadBalancers.byID[part.Str("_lb")]
	checkMutable(lb)
	part["provisioning_status"] = "PENDING_DELETE"
	c.pend(lb)
	return 204, nil
}

func unsupported(lb Object, format string, args ...any) refusal {
	return refuse(501, "Provider '%s' does not support a requested option: %s", lb["provider"], fmt.Sprintf(format, args...))
}

func checkRange(o Object, key string, low, high int) {
	if n := o.Int(key); o.has(key) && (o[key] == nil || n < low || n > high) {
		panic(refuse(400, "Invalid input for field/attribute %s. Value: '%v'. Value should be between %d and %d", key, o[key], low, high))
	}
}

func checkChoice(o Object, key string, choices ...string) {
	if !slices.Contains(choices, o.Str(key)) {
		panic(refuse(400, "Invalid input for field/attribute %s. Value: '%v'. Value should be one of: %s", key, o[key], strings.Join(choices, ", ")))
	}
}

// refer and forget keep one of the lists of {"id": ...} that join the parts.
func refer(o Object, key string, to Object) { o[key] = append(o.Objs(key), Object{"id": to.ID()}) }

func forget(o Object, key string, gone Object) {
	if o != nil {
		o[key] = filter(o.Objs(key), func(ref Object) bool { return ref.ID() != gone.ID() })
	}
}
