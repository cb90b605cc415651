package harness

import (
	"net/http"
	"strings"
	"testing"
)

// These tests run on both clouds with the same expectations, which keeps the simulated one honest.

const noSuchID = "11111111-1111-4111-8111-111111111111"

type refusal struct {
	what, method, path string
	body               Object
	status             int
	// word is in the reply: Neutron's type for the error, or the key that another service puts it under.
	word string
}

func wantRefusals(t *testing.T, e *Env, refusals []refusal) {
	t.Helper()
	for _, r := range refusals {
		if reply := e.Do(r.method, r.path, r.body); reply.Status != r.status || !strings.Contains(reply.Text, `"`+r.word+`"`) {
			t.Errorf("%s: got %d %s, want %d %s", r.what, reply.Status, reply.Text, r.status, r.word)
		}
	}
}

func with(o Object, pairs ...any) Object { return Object(Input(o).With(pairs...)) }

func TestNeutronRefuses(t *testing.T) {
	t.Parallel()
	e := AnyCloud(t)
	public := e.PublicNetwork()
	subnet, island := e.AddNetwork("routed", "10.0.0.0/24"), e.AddNetwork("island", "10.1.0.0/24")
	router, group := e.AddRouter("router", subnet), e.Create(SecurityGroups, Object{"name": "group"})
	onNetwork := Object{"network_id": subnet["network_id"]}
	port, stranded := e.Create(Ports, with(onNetwork, "security_groups", []string{group.ID()})), e.AddPort("stranded", island)
	attached := Object{"floating_network_id": public, "port_id": port.ID()}
	e.Create(FloatingIPs, attached)
	ssh := Object{"security_group_id": group.ID(), "direction": "ingress", "protocol": "tcp", "port_range_min": 22, "port_range_max": 22}
	e.Create(Rules, ssh)
	e.SetQuota("router", 1)
	rule := func(pairs ...any) Object { return Object{"security_group_rules": []Object{with(ssh, pairs...)}} }
	web := with(ssh, "port_range_max", 80)
	routerPath := Routers.Path + "/" + router.ID()

	wantRefusals(t, e, []refusal{
		{"unknown filter", "GET", Networks.Path + "?colour=red", nil, 400, "HTTPBadRequest"},
		{"unknown ID", "GET", Ports.Path + "/" + noSuchID, nil, 404, "PortNotFound"},
		{"unknown marker", "GET", Ports.Path + "?limit=1&marker=" + noSuchID, nil, 404, "PortNotFound"},
		{"tags at create", "POST", Networks.Path, Object{"network": Object{"tags": []string{"a"}}}, 400, "HTTPBadRequest"},
		{"jumbo MTU", "POST", Networks.Path, Object{"network": Object{"mtu": 9000}}, 400, "InvalidInput"},
		{"overlap", "POST", Subnets.Path, Object{"subnet": with(onNetwork, "cidr", "10.0.0.0/25", "ip_version", 4)}, 400, "InvalidInput"},
		{"over quota", "POST", Routers.Path, Object{"router": Object{}}, 409, "OverQuota"},
		{"interface twice", "PUT", routerPath + "/add_router_interface", Object{"subnet_id": subnet.ID()}, 400, "BadRequest"},
		{"interface in use", "PUT", routerPath + "/remove_router_interface", Object{"subnet_id": subnet.ID()}, 409, "RouterInterfaceInUseByFloatingIP"},
		{"no interface", "PUT", routerPath + "/remove_router_interface", Object{"subnet_id": island.ID()}, 404, "RouterInterfaceNotFoundForSubnet"},
		{"same rule in other words", "POST", Rules.Path, rule("protocol", "6", "remote_ip_prefix", "0.0.0.0/0"), 409, "SecurityGroupRuleExists"},
		{"rule twice", "POST", Rules.Path, Object{"security_group_rules": []Object{web, web}}, 409, "DuplicateSecurityGroupRuleInPost"},
		{"port 0", "POST", Rules.Path, rule("port_range_min", 0), 400, "SecurityGroupInvalidPortValue"},
		{"wrong ethertype", "POST", Rules.Path, rule("remote_ip_prefix", "::/0"), 400, "SecurityGroupRuleParameterConflict"},
		{"address taken", "POST", Ports.Path, Object{"port": with(onNetwork, "fixed_ips", port["fixed_ips"])}, 409, "IpAddressAlreadyAllocated"},
		{"groups without port security", "POST", Ports.Path,
			Object{"port": with(onNetwork, "port_security_enabled", false, "security_groups", []string{group.ID()})},
			400, "PortSecurityAndIPRequiredForSecurityGroups"},
		{"second floating IP", "POST", FloatingIPs.Path, Object{"floatingip": attached}, 409, "FloatingIPPortAlreadyAssociated"},
		{"no route", "POST", FloatingIPs.Path, Object{"floatingip": with(attached, "port_id", stranded.ID())}, 404, "ExternalGatewayForFloatingIPNotFound"},
		{"chosen address", "POST", FloatingIPs.Path,
			Object{"floatingip": Object{"floating_network_id": public, "floating_ip_address": "127.77.9.9"}}, 403, "PolicyNotAuthorized"},
		{"router in use", "DELETE", routerPath, nil, 409, "RouterInUse"},
		{"subnet in use", "DELETE", Subnets.Path + "/" + subnet.ID(), nil, 409, "SubnetInUse"},
		{"network in use", "DELETE", Networks.Path + "/" + subnet.Str("network_id"), nil, 409, "NetworkInUse"},
		{"group in use", "DELETE", SecurityGroups.Path + "/" + group.ID(), nil, 409, "SecurityGroupInUse"},
	})
}

func TestNeutronSurprises(t *testing.T) {
	t.Parallel()
	e := AnyCloud(t)
	subnet := e.AddNetwork("net", "10.0.0.0/24")
	e.AddRouter("router", subnet)
	first := e.AddPort("first", subnet)
	second := e.Must(http.MethodPost, Ports.Path, Object{"ports": []Object{{
		"name": "second", "network_id": subnet["network_id"], "allowed_address_pairs": []Object{{"ip_address": "10.233.0.0/18"}},
	}}}).Objs("ports")[0]
	if pairs := e.Get(Ports, second.ID()).Objs("allowed_address_pairs"); len(pairs) != 0 {
		t.Errorf("a bulk create kept the address pairs %v", pairs)
	}

	address := e.AllocateIPs(1)[0]
	id := e.FloatingIP(address).ID()
	e.Update(FloatingIPs, id, Object{"port_id": first.ID()})
	e.Update(FloatingIPs, id, Object{"port_id": second.ID()})
	e.Update(FloatingIPs, id, Object{"description": "only this"})
	if holder := e.Holder(address); holder != "second" {
		t.Errorf("after a move and a new description the address is on %q, want second", holder)
	}
	stale := e.Do(http.MethodPut, FloatingIPs.Path+"/"+id, Object{"floatingip": Object{"port_id": nil}}, "If-Match", "revision_number=0")
	if stale.Status != http.StatusPreconditionFailed {
		t.Errorf("a stale revision gave %d, want 412", stale.Status)
	}
	e.Delete(Ports, second.ID())
	if holder := e.Holder(address); holder != "" {
		t.Errorf("the address is on %q after its port has gone", holder)
	}
}

func TestNovaAndCinderRefuse(t *testing.T) {
	t.Parallel()
	e := AnyCloud(t)
	subnet := e.AddNetwork("net", "10.0.0.0/24")
	taken, free := e.AddPort("taken", subnet), e.AddPort("free", subnet)
	image := e.Named(Images, "debian-12").ID()
	volume := e.Create(Volumes, Object{"size": 10, "imageRef": image})
	fromVolume := []Object{{"uuid": volume.ID(), "source_type": "volume", "destination_type": "volume", "boot_index": 0, "delete_on_termination": true}}
	running := e.Create(Servers, Object{"name": "a", "flavorRef": "1", "networks": []Object{{"port": taken.ID()}}, "block_device_mapping_v2": fromVolume})
	e.Act(running.ID(), "lock")
	server := func(pairs ...any) Object {
		return Object{"server": with(Object{"name": "b", "flavorRef": "1", "imageRef": image, "networks": []Object{{"port": free.ID()}}}, pairs...)}
	}

	wantRefusals(t, e, []refusal{
		{"unknown server", "GET", Servers.Path + "/" + noSuchID, nil, 404, "itemNotFound"},
		{"bad pattern", "GET", Servers.Path + "/detail?name=(", nil, 400, "badRequest"},
		{"unknown flavor", "POST", Servers.Path, server("flavorRef", "9"), 400, "badRequest"},
		{"unknown key", "POST", Servers.Path, server("key_name", "nobody"), 400, "badRequest"},
		{"unknown zone", "POST", Servers.Path, server("availability_zone", "mars"), 400, "badRequest"},
		{"long metadata", "POST", Servers.Path, server("metadata", Object{"a": strings.Repeat("x", 256)}), 400, "badRequest"},
		{"image too big", "POST", Servers.Path, server("imageRef", e.AddImage("big", Object{"min_disk": 11}).ID()), 400, "badRequest"},
		{"port taken", "POST", Servers.Path, server("networks", []Object{{"port": taken.ID()}}), 409, "conflictingRequest"},
		{"volume taken", "POST", Servers.Path, server("imageRef", "", "block_device_mapping_v2", fromVolume), 400, "badRequest"},
		{"locked", "DELETE", Servers.Path + "/" + running.ID(), nil, 409, "conflictingRequest"},
		{"bad key", "POST", Keypairs.Path, Object{"keypair": Object{"name": "a", "public_key": "x"}}, 400, "badRequest"},
		{"later microversion", "POST", ServerGroups.Path, Object{"server_group": Object{"name": "a", "policy": "affinity"}}, 400, "badRequest"},
		{"volume in use", "DELETE", Volumes.Path + "/" + volume.ID(), nil, 400, "badRequest"},
		{"unknown type", "POST", Volumes.Path, Object{"volume": Object{"size": 1, "volume_type": "tape"}}, 404, "itemNotFound"},
		{"Nova's zone", "POST", Volumes.Path, Object{"volume": Object{"size": 1, "availability_zone": "az2"}}, 400, "badRequest"},
		{"volume over quota", "POST", Volumes.Path, Object{"volume": Object{"size": 1000000}}, 413, "overLimit"},
	})
	e.SetQuota("instances", 1)
	wantRefusals(t, e, []refusal{{"server over quota", "POST", Servers.Path, server(), 403, "forbidden"}})

	attachment := Attachments.deletion(e.One(Attachments, "volume_id", volume.ID()).ID())
	if reply := e.Do(http.MethodDelete, attachment, nil); reply.Status != http.StatusConflict {
		t.Errorf("detaching a running server's volume gave %d %s, want 409", reply.Status, reply.Text)
	}
	e.Act(running.ID(), "unlock")
	e.Delete(Servers, running.ID())
	// The lab's Nova has no service token, so it cannot detach the volume, let alone delete it.
	e.Must(http.MethodDelete, attachment, nil)
	e.Delete(Volumes, volume.ID())
	e.WantCensus(Census{"networks": 1, "subnets": 1, "ports": 2})
}

func TestOctaviaRefuses(t *testing.T) {
	t.Parallel()
	e := AnyCloud(t)
	subnet := e.AddNetwork("net", "10.0.0.0/24")
	onSubnet := Object{"vip_subnet_id": subnet.ID()}
	lb := e.Create(LoadBalancers, onSubnet)
	api := Object{"loadbalancer_id": lb.ID(), "protocol": "TCP", "protocol_port": 6443}
	behind := Object{"listener_id": e.Create(Listeners, api).ID(), "protocol": "TCP", "lb_algorithm": "ROUND_ROBIN"}
	check := Object{"pool_id": e.Create(Pools, behind).ID(), "type": "TCP", "delay": 5, "timeout": 3, "max_retries": 1}

	wantRefusals(t, e, []refusal{
		{"unknown filter", "GET", LoadBalancers.Path + "?colour=red", nil, 400, "faultstring"},
		{"unknown provider", "POST", LoadBalancers.Path, Object{"loadbalancer": with(onSubnet, "provider", "ovn")}, 400, "faultstring"},
		{"VIP taken", "POST", LoadBalancers.Path, Object{"loadbalancer": with(onSubnet, "vip_address", lb["vip_address"])}, 500, "faultstring"},
		{"listener twice", "POST", Listeners.Path, Object{"listener": api}, 409, "faultstring"},
		{"IPv6 clients", "POST", Listeners.Path, Object{"listener": with(api, "protocol_port", 1, "allowed_cidrs", []string{"::/0"})}, 400, "faultstring"},
		{"pool twice", "POST", Pools.Path, Object{"pool": behind}, 409, "faultstring"},
		{"OVN's algorithm", "POST", Pools.Path,
			Object{"pool": Object{"loadbalancer_id": lb.ID(), "protocol": "TCP", "lb_algorithm": "SOURCE_IP_PORT"}}, 501, "faultstring"},
		{"path on TCP", "POST", Monitors.Path, Object{"healthmonitor": with(check, "url_path", "/readyz")}, 400, "faultstring"},
		{"no cascade", "DELETE", LoadBalancers.Path + "/" + lb.ID(), nil, 400, "faultstring"},
	})
	e.WantCensus(Census{"networks": 1, "subnets": 1, "ports": 1, "load_balancers": 1, "listeners": 1, "pools": 1})
	e.Delete(LoadBalancers, lb.ID())
	e.WantCensus(Census{"networks": 1, "subnets": 1})
}

func TestPicturesIgnoreIDsAndAddressesOnly(t *testing.T) {
	t.Parallel()
	a, b := AnyCloud(t), AnyCloud(t)
	a.AllocateIPs(1)
	a.Delete(FloatingIPs, a.One(FloatingIPs).ID())
	for _, e := range []*Env{a, b} {
		subnet := e.AddNetwork("net", "10.0.0.0/24")
		e.AddRouter("router", subnet)
		e.Create(FloatingIPs, Object{"floating_network_id": e.PublicNetwork(), "port_id": e.AddPort("port", subnet).ID()})
	}
	a.WantPicture(b.Picture())
	b.Update(FloatingIPs, b.One(FloatingIPs).ID(), Object{"port_id": nil})
	if diff := b.Picture().Diff(a.Picture()); !strings.Contains(diff, "- floating_ips") {
		t.Errorf("a detached address shows as %q", diff)
	}
}
