package simcloud

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A neutronKind is one of Neutron's resources. What they share (validation,
// quota, filters, pages and revisions) is in this file; the rest is in the hooks.
type neutronKind struct {
	name  string // in bodies and quotas
	title string // in errors
	table *table
	// settable are the attributes that a POST may give, with their defaults.
	settable Object
	// readOnly are those of them that a PUT may not change, and adminOnly
	// those that policy denies a member.
	readOnly, adminOnly []string
	// derived are the other attributes that a list can be filtered by.
	derived []string
	// shared reports whether a caller who does not own the resource sees it.
	shared func(r *request, o Object) bool
	create func(r *request, o Object)
	update func(r *request, o, changes Object)
	remove func(r *request, o Object)
}

func (k neutronKind) plural() string { return k.name + "s" }

func (c *Cloud) routeNeutron() {
	const root = Network + "/v2.0/"
	c.handleOpen("GET "+Network, func(r *request) (int, any) {
		return 200, Object{"versions": []Object{r.version("v2.0", "CURRENT", "/v2.0/")}}
	})
	kinds := []neutronKind{c.networkKind(), c.subnetKind(), c.portKind(), c.groupKind(), c.ruleKind(), c.routerKind(), c.floatingIPKind()}
	for _, k := range kinds {
		route := func(method, path string, h func(*request, neutronKind) (int, any)) {
			c.handle(method+" "+root+strings.ReplaceAll(k.plural(), "_", "-")+path, func(r *request) (int, any) {
				if !k.offered(r) {
					panic(r.noSuchPath())
				}
				return h(r, k)
			})
		}
		route("GET", "", c.listNeutron)
		route("POST", "", c.postNeutron)
		route("GET", "/{id}", func(r *request, k neutronKind) (int, any) {
			return 200, Object{k.name: r.showNeutron(k.find(r, r.PathValue("id")))}
		})
		route("PUT", "/{id}", c.putNeutron)
		route("DELETE", "/{id}", func(r *request, k neutronKind) (int, any) {
			k.remove(r, k.findToChange(r, "delete"))
			return 204, nil
		})
	}
	c.handle("PUT "+root+"routers/{id}/add_router_interface", c.addInterface)
	c.handle("PUT "+root+"routers/{id}/remove_router_interface", c.removeInterface)
	c.handle("GET "+root+"extensions", listExtensions)
	c.handle("GET "+root+"extensions/{alias}", showExtension)
	c.handle("POST "+root+"rbac-policies", c.shareNetwork)
	c.handle("PUT "+root+"quotas/{target}", c.setQuotas("quota", 200))
	details := func(r *request) (int, any) {
		project, limits := c.quotas(r)
		quota := Object{}
		for _, k := range filter(kinds, func(k neutronKind) bool { return k.offered(r) }) {
			quota[k.name] = Object{"limit": limits[k.name], "used": len(k.table.where("project_id", project)), "reserved": 0}
		}
		return 200, Object{"quota": quota}
	}
	c.handle("GET "+root+"quotas/{target}/details", details)
	c.handle("GET "+root+"quotas/{target}/details.json", details)
}

func (k neutronKind) offered(r *request) bool {
	return !r.quirks.NoRouters || k.name != "router" && k.name != "floatingip"
}

func (k neutronKind) visible(r *request, o Object) bool {
	return r.owns(o) || k.shared != nil && k.shared(r, o)
}

func (k neutronKind) find(r *request, id string) Object {
	o := k.table.byID[id]
	if o == nil || !k.visible(r, o) {
		panic(refuse(404, "%s %s could not be found.", k.title, id).as(k.title + "NotFound"))
	}
	return o
}

func (k neutronKind) findToChange(r *request, verb string) Object {
	o := k.find(r, r.PathValue("id"))
	if !r.owns(o) {
		panic(forbidden(verb + "_" + k.name))
	}
	if wanted, ok := strings.CutPrefix(r.Header.Get("If-Match"), "revision_number="); ok && wanted != strconv.Itoa(o.Int("revision_number")) {
		panic(refuse(412, "Constrained to %s, but current revision is %d", wanted, o.Int("revision_number")).as("RevisionNumberConstraintFailed"))
	}
	return o
}

func forbidden(rule string) refusal {
	return refuse(403, "rule:%s is disallowed by policy", rule).as("PolicyNotAuthorized")
}

func invalidInput(format string, args ...any) refusal {
	return refuse(400, "Invalid input for operation: "+format+".", args...).as("InvalidInput")
}

var (
	listControls    = []string{"fields", "limit", "marker", "sort_key", "sort_dir", "page_reverse"}
	commonAttribute = []string{"id", "project_id", "tenant_id", "description", "revision_number", "tags"}
)

func (c *Cloud) listNeutron(r *request, k neutronKind) (int, any) {
	filters := maps.Clone(r.query)
	maps.DeleteFunc(filters, func(key string, _ []string) bool { return r.quirks.IgnoreFilters || slices.Contains(listControls, key) })
	for key := range filters {
		if !k.settable.has(key) && !slices.Contains(k.derived, key) && !slices.Contains(commonAttribute, key) {
			panic(refuse(400, "['%s'] is invalid attribute for filtering", key))
		}
	}
	if marker := r.query.Get("marker"); marker != "" {
		k.find(r, marker)
	}
	rows := filter(r.afterMarker(k.table.rows), func(o Object) bool { return k.visible(r, o) && matches(r.asSeen(o), filters) })
	page, next := r.page(rows)
	return 200, r.listing(k.plural(), r.showAllNeutron(page), next)
}

// asSeen returns a resource as it is for the caller: a network is shared for those that it is shared with.
func (r *request) asSeen(o Object) Object {
	if !o.has("_guests") {
		return o
	}
	seen := maps.Clone(o)
	seen["shared"] = r.shares(o)
	return seen
}

func (r *request) showNeutron(o Object) Object {
	shown := r.asSeen(o).public(r.query["fields"]...)
	if !r.quirks.NoTimestamps {
		return shown
	}
	delete(shown, "created_at")
	delete(shown, "updated_at")
	if shown.has("security_group_rules") {
		rules := publicAll(shown.Objs("security_group_rules"))
		for _, rule := range rules {
			delete(rule, "created_at")
			delete(rule, "updated_at")
		}
		shown["security_group_rules"] = rules
	}
	return shown
}

func (r *request) showAllNeutron(objects []Object) []Object {
	shown := make([]Object, len(objects))
	for i, o := range objects {
		shown[i] = r.showNeutron(o)
	}
	return shown
}

// matches applies a list's filters: every key must match, by any of its
// values. Text compares as in the database, without regard to case.
func matches(o Object, filters map[string][]string) bool {
	for key, wanted := range filters {
		var have []string
		switch value := o[key].(type) {
		case string:
			have = []string{value}
		case []string, []any:
			have = o.Strs(key)
		case []Object:
			for _, item := range value {
				for name := range item {
					have = append(have, name+"="+item.Str(name))
				}
			}
		case nil:
			have = []string{""}
		default:
			have = []string{fmt.Sprint(value)}
		}
		if !slices.ContainsFunc(wanted, func(want string) bool {
			return slices.ContainsFunc(have, func(value string) bool { return strings.EqualFold(value, want) })
		}) {
			return false
		}
	}
	return true
}

func (c *Cloud) postNeutron(r *request, k neutronKind) (int, any) {
	bulk := r.body.has(k.plural())
	items := r.body.Objs(k.plural())
	if !bulk {
		items = []Object{r.wrapped(k.name)}
	}
	if len(items) == 0 {
		panic(refuse(400, "Resources required"))
	}
	for _, item := range items {
		k.validate(r, "create", item)
	}
	c.checkNeutronQuota(cmp.Or(items[0].Str("project_id"), r.project.ID), k, len(items))
	var made []Object
	if refused := try(func() {
		for _, item := range items {
			made = append(made, c.create(r, k, item))
		}
	}); refused != nil {
		for _, o := range made {
			k.remove(r, o)
		}
		panic(*refused)
	}
	if bulk {
		return 201, Object{k.plural(): r.showAllNeutron(made)}
	}
	return 201, Object{k.name: r.showNeutron(made[0])}
}

func (c *Cloud) checkNeutronQuota(project string, k neutronKind, more int) {
	p := c.project(project)
	if p == nil {
		panic(refuse(400, "Project %s does not exist", project))
	}
	if exceeds(len(k.table.where("project_id", project))+more, p.quotas[Network][k.name]) {
		panic(refuse(409, "Quota exceeded for resources: ['%s'].", k.name).as("OverQuota"))
	}
}

func (k neutronKind) validate(r *request, verb string, given Object) {
	if key := unknownKey(given, append(slices.Collect(maps.Keys(k.settable)), "description", "project_id", "tenant_id")...); key != "" {
		panic(refuse(400, "Unrecognized attribute(s) '%s'", key))
	}
	for key, value := range given {
		text, isText := value.(string)
		switch {
		case verb == "update" && slices.Contains(k.readOnly, key):
			panic(refuse(400, "Cannot update read-only attribute %s", key))
		case !r.admin && slices.Contains(k.adminOnly, key), key == "port_security_enabled" && r.quirks.NoPortSecurity:
			panic(forbidden(verb + "_" + k.name + ":" + key))
		case !r.admin && (key == "project_id" || key == "tenant_id") && text != r.project.ID:
			panic(refuse(400, "Specifying 'project_id' or 'tenant_id' other than the authenticated project in request requires admin privileges"))
		case len([]rune(text)) > 255:
			panic(refuse(400, "Invalid input for %s. Reason: '%s' exceeds maximum length of 255.", key, text))
		case isText && text == "" && strings.HasSuffix(key, "_id") && key != "device_id":
			panic(refuse(400, "Invalid input for %s. Reason: '' is not a valid UUID.", key))
		}
	}
}

// create stores a resource that has passed validation, or that the cloud makes for itself.
func (c *Cloud) create(r *request, k neutronKind, given Object) Object {
	now := c.now().Format(zonedTime)
	o := Object{"id": newID(), "description": "", "tags": []string{}, "created_at": now, "updated_at": now, "revision_number": 1}
	maps.Copy(o, k.settable)
	maps.Copy(o, given)
	if !given.has("project_id") {
		o["project_id"] = r.project.ID
	}
	o["tenant_id"] = o["project_id"]
	k.create(r, o)
	return k.table.add(o)
}

func (c *Cloud) putNeutron(r *request, k neutronKind) (int, any) {
	changes := r.wrapped(k.name)
	k.validate(r, "update", changes)
	o := k.findToChange(r, "update")
	k.update(r, o, changes)
	maps.Copy(o, changes)
	c.touch(o)
	return 200, Object{k.name: r.showNeutron(o)}
}

func (c *Cloud) touch(o Object) {
	o["revision_number"], o["updated_at"] = o.Int("revision_number")+1, c.now().Format(zonedTime)
}
