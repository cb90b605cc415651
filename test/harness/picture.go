package harness

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// A Census counts a project's resources by the name of their kind. It leaves
// out kinds that have none, rules, members and the default security group.
// The ports that are Berth's notes count as "notes".
type Census map[string]int

// NoteOwner is the device_owner of the ports that hold Berth's notes.
const NoteOwner = "berth:note"

// portraits say what a picture shows of each kind: what a user could notice.
var portraits = []struct {
	kind   Kind
	fields string
}{
	{Networks, "description mtu dns_domain port_security_enabled admin_state_up"},
	{Subnets, "description network_id cidr gateway_ip dns_nameservers enable_dhcp"},
	{Routers, "description external_gateway_info routes admin_state_up"},
	{SecurityGroups, "description stateful"},
	{Ports, "description network_id fixed_ips device_id security_groups allowed_address_pairs port_security_enabled admin_state_up"},
	{FloatingIPs, "description port_id"},
	{Keypairs, "fingerprint"},
	{ServerGroups, "policies members"},
	{Volumes, "description size status volume_type metadata"},
	{Servers, "status flavor image key_name config_drive metadata os-extended-volumes:volumes_attached"},
	{LoadBalancers, "description provisioning_status provider vip_subnet_id admin_state_up"},
	{Listeners, "description provisioning_status loadbalancers protocol protocol_port default_pool_id allowed_cidrs " +
		"timeout_client_data timeout_member_data timeout_member_connect admin_state_up"},
	{Pools, "description provisioning_status loadbalancers protocol lb_algorithm admin_state_up"},
	{Monitors, "provisioning_status pools type delay timeout max_retries max_retries_down url_path admin_state_up"},
}

const (
	ruleFields   = "security_group_id description direction ethertype protocol port_range_min port_range_max remote_ip_prefix remote_group_id"
	memberFields = "provisioning_status address protocol_port subnet_id weight admin_state_up"
)

// incidental are nested keys whose values depend on chance, or on the order in which hosts were made.
var incidental = []string{"links", "mac_address", "external_fixed_ips", "berth_order", "berth_etcd"}

// incidentalInNotes matches the same in a note's line, and the IDs of claimed rules.
var incidentalInNotes = regexp.MustCompile(` order=\d+ etcd=\d+|^(berth:rules \S+) .*`)

func (c *Client) holdings(kind Kind) []Object {
	c.t.Helper()
	return slices.DeleteFunc(c.List(kind), func(o Object) bool { return kind == SecurityGroups && o.Str("name") == "default" })
}

// Census counts what the project holds.
func (c *Client) Census() Census {
	c.t.Helper()
	census := Census{}
	for _, p := range portraits {
		for _, o := range c.holdings(p.kind) {
			if o.Str("device_owner") == NoteOwner {
				census["notes"]++
			} else {
				census[p.kind.Name]++
			}
		}
	}
	return census
}

// WantCensus fails the test unless the project holds just this. Nil is an empty project.
func (c *Client) WantCensus(want Census) {
	c.t.Helper()
	if have := c.Census(); !maps.Equal(have, want) {
		c.t.Fatalf("the project holds %v, want %v:\n%s", have, want, strings.Join(c.Picture(), "\n"))
	}
}

// A Picture is one sorted line for each resource, with names in place of IDs
// and addresses. Two projects that hold the same cluster have equal pictures,
// provided that no two subnets of a project overlap.
type Picture []string

var (
	uuid       = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	identifier = regexp.MustCompile(uuid.String() + `|[0-9a-f]{32}|\d+(\.\d+){3}(/\d+)?`)
)

// Picture describes what the project holds.
func (c *Client) Picture() Picture {
	c.t.Helper()
	var lines []string
	names := map[string]string{c.ProjectID: "project"}
	draw := func(label string, o Object, fields string) {
		shown := Object{}
		for field := range strings.FieldsSeq(fields) {
			if o[field] != nil {
				shown[field] = o[field]
			}
		}
		lines = append(lines, label+" "+flatten(map[string]any(shown)))
	}
	for _, p := range portraits {
		for _, o := range c.holdings(p.kind) {
			name := uuid.ReplaceAllString(cmp.Or(o.Str("name"), o.Str("device_owner")), "ID")
			name = incidentalInNotes.ReplaceAllString(name, "$1")
			names[o.ID()] = name
			draw(p.kind.Name+" "+name, o, p.fields)
			for _, ip := range o.Objs("fixed_ips") {
				names[ip.Str("ip_address")] = "address of " + name
			}
			for _, ip := range o.Obj("external_gateway_info").Objs("external_fixed_ips") {
				names[ip.Str("ip_address")] = "gateway of " + name
			}
			if p.kind == FloatingIPs {
				names[o.Str("floating_ip_address")] = "floating IP of " + names[o.Str("port_id")]
			}
			for _, rule := range o.Objs("security_group_rules") {
				draw("rules", rule, ruleFields)
			}
			if p.kind == Pools {
				for _, member := range c.List(Members(o.ID())) {
					draw("members of "+name+" "+member.Str("name"), member, memberFields)
				}
			}
		}
	}
	for i, line := range lines {
		lines[i] = sortLists(identifier.ReplaceAllStringFunc(line, func(id string) string {
			if name, known := names[strings.TrimSuffix(id, "/32")]; known {
				return "<" + name + ">"
			}
			return uuid.ReplaceAllString(id, "ID")
		}))
	}
	slices.Sort(lines)
	return lines
}

// flatten writes a JSON value with its keys in order, and its lists in a form that sortLists finds.
func flatten(value any) string {
	var parts []string
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if !slices.Contains(incidental, key) {
				parts = append(parts, key+"="+flatten(value[key]))
			}
		}
		return "{" + strings.Join(parts, " ") + "}"
	case []any:
		for _, item := range value {
			parts = append(parts, flatten(item))
		}
		return "[" + strings.Join(parts, "; ") + "]"
	}
	return fmt.Sprint(value)
}

var flatList = regexp.MustCompile(`\[[^][]*]`)

// sortLists comes after IDs have become names, because clouds order lists by ID.
func sortLists(line string) string {
	return flatList.ReplaceAllStringFunc(line, func(list string) string {
		items := strings.Split(strings.Trim(list, "[]"), "; ")
		slices.Sort(items)
		return "[" + strings.Join(items, "; ") + "]"
	})
}

// Diff returns the lines that are missing from p (-) or that p has too many of (+), or "".
func (p Picture) Diff(want Picture) string {
	surplus := map[string]int{}
	for _, line := range p {
		surplus[line]++
	}
	for _, line := range want {
		surplus[line]--
	}
	var diff strings.Builder
	for _, line := range slices.Sorted(maps.Keys(surplus)) {
		diff.WriteString(strings.Repeat("- "+line+"\n", max(-surplus[line], 0)))
		diff.WriteString(strings.Repeat("+ "+line+"\n", max(surplus[line], 0)))
	}
	return diff.String()
}

// WantPicture fails the test unless the project looks like this.
func (c *Client) WantPicture(want Picture) {
	c.t.Helper()
	if diff := c.Picture().Diff(want); diff != "" {
		c.t.Fatalf("the project differs (- missing, + unwanted):\n%s", diff)
	}
}

// Watch remembers resources as they are now. The function that it returns
// fails the test if any of them has changed or gone.
func (c *Client) Watch(kind Kind, resources ...Object) (wantUntouched func()) {
	c.t.Helper()
	before := map[string]string{}
	for _, o := range resources {
		before[o.ID()] = flatten(map[string]any(c.Get(kind, o.ID())))
	}
	return func() {
		c.t.Helper()
		for id, was := range before {
			if is := flatten(map[string]any(c.Get(kind, id))); sortLists(is) != sortLists(was) {
				c.t.Fatalf("one of the %s was touched:\nbefore %s\nafter  %s", kind.Name, was, is)
			}
		}
	}
}
