package harness

import (
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func want(t *testing.T, what string, have, wanted any) {
	t.Helper()
	if !reflect.DeepEqual(have, wanted) {
		t.Errorf("%s: have %v, want %v", what, have, wanted)
	}
}

// pluck returns one attribute of each object, sorted and joined by spaces.
func pluck(objects []Object, key string) string {
	var values []string
	for _, o := range objects {
		values = append(values, o.Str(key))
	}
	slices.Sort(values)
	return strings.Join(values, " ")
}

func TestPortsWithoutAddresses(t *testing.T) {
	t.Parallel()
	e := AnyCloud(t)
	subnet := e.AddNetwork("net", "10.0.0.0/24")
	record := Object{"network_id": subnet["network_id"], "fixed_ips": []Object{}, "admin_state_up": false, "device_owner": "berth:record"}
	first := e.Create(Ports, with(record, "name", "first", "description", "one", "device_id", "thing"))
	e.Must(http.MethodPost, Ports.Path, Object{"ports": []Object{
		with(record, "name", "b", "description", "two"),
		with(record, "name", "c", "description", "three"),
	}})
	e.Update(Ports, first.ID(), Object{"name": "a"})
	for _, port := range e.List(Ports) {
		want(t, "addresses", len(port.Objs("fixed_ips")), 0)
		want(t, "state", port["admin_state_up"], false)
		want(t, "owner", port["device_owner"], "berth:record")
		want(t, "has timestamps", port.Str("created_at") != "" && port.Str("updated_at") != "", true)
	}

	address := e.AddPort("d", subnet).Objs("fixed_ips")[0].Str("ip_address")
	for query, names := range map[string]string{
		"description=one&description=three": "a c",
		"name=b":                            "b",
		"device_id=thing":                   "a",
		"fixed_ips=ip_address=" + address:   "d",
	} {
		want(t, query, pluck(e.Must(http.MethodGet, Ports.Path+"?"+query, nil).Objs("ports"), "name"), names)
	}
}

func TestRuleDescriptionsAndStatelessGroups(t *testing.T) {
	t.Parallel()
	e := AnyCloud(t)
	group, stateless := e.Create(SecurityGroups, Object{"name": "group"}), e.Create(SecurityGroups, Object{"name": "stateless"})
	want(t, "stateful by default", group["stateful"], true)
	want(t, "stateful after a change", e.Update(SecurityGroups, stateless.ID(), Object{"stateful": false})["stateful"], false)
	rule := Object{"security_group_id": group.ID(), "direction": "ingress", "description": "mine"}
	e.Create(Rules, rule)
	want(t, "descriptions", strings.TrimSpace(pluck(e.Get(SecurityGroups, group.ID()).Objs("security_group_rules"), "description")), "mine")

	port := Object{"network_id": e.AddNetwork("net", "10.0.0.0/24")["network_id"], "security_groups": []string{group.ID()}}
	e.Create(Ports, port)
	e.Update(SecurityGroups, group.ID(), Object{"stateful": true})
	wantRefusals(t, e, []refusal{
		{"same rule, other description", "POST", Rules.Path, Rules.wrap(with(rule, "description", "theirs")), 409, "SecurityGroupRuleExists"},
		{"group in use", "PUT", SecurityGroups.Path + "/" + group.ID(), SecurityGroups.wrap(Object{"stateful": false}), 409, "SecurityGroupInUse"},
		{"both kinds", "POST", Ports.Path, Ports.wrap(with(port, "security_groups", []string{group.ID(), stateless.ID()})), 409, "SecurityGroupConflict"},
	})
}

func TestExtensions(t *testing.T) {
	t.Parallel()
	e := AnyCloud(t)
	for _, alias := range []string{"router", "port-security", "stateful-security-group", "standard-attr-timestamp"} {
		want(t, alias, slices.Contains(extensions(e), alias), true)
	}
}

func extensions(e *Env) []string {
	return strings.Fields(pluck(e.Must(http.MethodGet, "/network/v2.0/extensions", nil).Objs("extensions"), "alias"))
}

func TestSLAACSubnet(t *testing.T) {
	t.Parallel()
	e := AnyCloud(t)
	v4 := e.AddNetworkWithoutDHCP("net", "10.0.0.0/24")
	want(t, "DHCP", v4["enable_dhcp"], false)
	bare := Object{"network_id": v4["network_id"], "fixed_ips": []Object{}}
	early := e.Create(Ports, with(bare, "mac_address", "fa:16:3e:51:0b:2e"))
	v6 := e.AddSLAACSubnet(v4, "fd00:1::/64")
	want(t, "mode", v6["ipv6_address_mode"], "slaac")
	want(t, "an earlier port", pluck(e.Get(Ports, early.ID()).Objs("fixed_ips"), "ip_address"), "fd00:1::f816:3eff:fe51:b2e")
	want(t, "a port that asks for no address", pluck(e.Create(Ports, bare).Objs("fixed_ips"), "subnet_id"), v6.ID())
	dual := e.AddPort("dual", v4)
	want(t, "a port that asks for IPv4", pluck(dual.Objs("fixed_ips"), "subnet_id"), pluck([]Object{v4, v6}, "id"))

	asking := func(ip Object) Object { return with(bare, "fixed_ips", []Object{ip}) }
	wantRefusals(t, e, []refusal{
		{"bulk", "POST", Ports.Path, Object{"ports": []Object{asking(Object{"subnet_id": v4.ID()})}}, 500, "HTTPInternalServerError"},
		{"bulk without addresses", "POST", Ports.Path, Object{"ports": []Object{bare}}, 500, "HTTPInternalServerError"},
		{"chosen address", "POST", Ports.Path, Ports.wrap(asking(Object{"subnet_id": v6.ID(), "ip_address": "fd00:1::9"})), 400, "AllocationOnAutoAddressSubnet"},
	})
	want(t, "ports", len(e.List(Ports)), 3)
	e.AddRouter("router", v4, v6)
	e.Create(FloatingIPs, Object{"floating_network_id": e.PublicNetwork(), "port_id": dual.ID()})
}

func TestSharedNetwork(t *testing.T) {
	t.Parallel()
	e := AnyCloud(t)
	subnet := e.AddSharedNetwork("shared", "10.9.0.0/24")
	network := e.Get(Networks, subnet.Str("network_id"))
	want(t, "shared", network["shared"], true)
	want(t, "owner", network["project_id"], e.Admin.ProjectID)
	e.Admin.AddPort("stranger", subnet)
	mine := e.AddPort("mine", subnet)
	e.Create(FloatingIPs, Object{"floating_network_id": e.PublicNetwork(), "port_id": mine.ID()})
	want(t, "visible ports", pluck(e.Must(http.MethodGet, Ports.Path+"?network_id="+network.ID(), nil).Objs("ports"), "name"), "mine")

	onNetwork := Object{"network_id": network.ID()}
	e.Create(Ports, with(onNetwork, "fixed_ips", []Object{}, "device_owner", "berth:record"))
	for _, asked := range []Object{
		{"fixed_ips": []Object{{"subnet_id": subnet.ID(), "ip_address": "10.9.0.254"}}},
		{"allowed_address_pairs": []Object{{"ip_address": "10.233.0.0/18"}}},
		{"allowed_address_pairs": []Object{}},
		{"port_security_enabled": true},
		{"device_owner": "network:dhcp"},
	} {
		wantRefusals(t, e, []refusal{
			{"create with " + asked.String(), "POST", Ports.Path, Ports.wrap(with(asked, "network_id", network.ID())), 403, "PolicyNotAuthorized"},
			{"update with " + asked.String(), "PUT", Ports.Path + "/" + mine.ID(), Ports.wrap(asked), 403, "PolicyNotAuthorized"},
		})
	}
}

func TestAmphoraVIPPort(t *testing.T) {
	t.Parallel()
	e := AnyCloud(t)
	lb := e.Create(LoadBalancers, Object{"vip_subnet_id": e.AddNetwork("net", "10.0.0.0/24").ID()})
	port := e.Get(Ports, lb.Str("vip_port_id"))
	want(t, "name", port["name"], "octavia-lb-"+lb.ID())
	want(t, "device", port["device_id"], "lb-"+lb.ID())
	want(t, "owner", port["device_owner"], "Octavia")
}
