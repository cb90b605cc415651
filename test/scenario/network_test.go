package scenario

import (
	"strings"
	"testing"

	. "berth/test/harness"
)

func TestNetworkGetsItsSettingsAndChangesInPlace(t *testing.T) {
	e := simulated(t)
	in := Cluster("network_name", "private", "subnet_cidr", "10.7.0.0/22", "dns_nameservers", list("192.0.2.53", "192.0.2.1"),
		"network_mtu", 1400, "network_dns_domain", "example.org.", "external_net", "public")
	converge(t, e, in)
	network, subnet := e.One(Networks), e.One(Subnets)
	has(t, network, Object{"name": "private", "mtu": 1400, "dns_domain": "example.org."})
	has(t, subnet, Object{"cidr": "10.7.0.0/22", "dns_nameservers": list("192.0.2.53", "192.0.2.1")})
	has(t, e.One(Routers).Obj("external_gateway_info"), Object{"network_id": e.PublicNetwork()})

	converge(t, e, in.With("dns_nameservers", list("192.0.2.1"), "network_mtu", 1300))
	has(t, e.One(Networks), Object{"id": network.ID(), "mtu": 1300})
	has(t, e.One(Subnets), Object{"id": subnet.ID(), "dns_nameservers": list("192.0.2.1")})
}

func TestChangeThatNeedsANewNetworkIsRefused(t *testing.T) {
	e := simulated(t)
	converge(t, e, Cluster())
	e.AddRouter("theirs", e.AddNetwork("theirs", "10.5.0.0/24"))
	e.Run(Cluster("subnet_cidr", "10.1.0.0/24")).Refuses("subnet_cidr", "10.0.0.0/24")
	e.Run(Cluster("use_existing_network", true, "network_name", "theirs")).Refuses("use_existing_network")
	e.Run(Cluster("router_id", "theirs")).Refuses("router_id")
}

func TestExistingNetworkIsUsedAsItIs(t *testing.T) {
	t.Parallel()
	for variable, value := range map[string]any{"use_existing_network": "true", "use_neutron": 0} {
		t.Run(variable, func(t *testing.T) {
			e := simulated(t)
			e.AddRouter("theirs", e.AddNetwork("theirs", "10.5.0.0/24"))
			before := e.Picture()
			built := converge(t, e, balanced(variable, value, "network_name", "theirs"))
			equal(t, "on that network", strings.HasPrefix(built.Host(master1).Str("ip"), "10.5.0."), true)
			for _, r := range []*Result{built, e.Run(Absent()).Changes()} {
				wantNo(t, r, `^(POST|PUT|DELETE) .*/(networks|subnets|routers)`)
			}
			e.WantPicture(before)
		})
	}
}

func TestAmbiguousNetworkOrSubnetIsRefused(t *testing.T) {
	e := simulated(t)
	first, second := e.AddNetwork("theirs", "10.5.0.0/24"), e.AddNetwork("theirs", "10.6.0.0/24")
	in := Cluster("use_existing_network", true, "network_name", "theirs")
	e.Run(in).Refuses("network_name", first.Str("network_id"), second.Str("network_id"))

	in = in.With("network_name", first["network_id"])
	e.AddRouter("theirs", e.Create(Subnets, Object{"network_id": first["network_id"], "cidr": "10.8.0.0/24", "ip_version": 4}))
	e.Run(in).Refuses("subnet_cidr", "10.5.0.0/24", "10.8.0.0/24")
	built := converge(t, e, in.With("subnet_cidr", "10.8.0.0/24"))
	equal(t, "on the picked subnet", strings.HasPrefix(built.Host(master1).Str("ip"), "10.8.0."), true)
}

func TestSubnetWithNoRouteToThePoolIsRefusedAsSuch(t *testing.T) {
	e := simulated(t)
	e.AddNetwork("island", "10.5.0.0/24")
	e.Run(Cluster("use_existing_network", true, "network_name", "island", "k8s_master_fips", e.AllocateIPs(1))).Refuses("no router", "public")
}

func TestExistingRouterGetsAnInterfaceAndKeepsTheRest(t *testing.T) {
	e := simulated(t)
	router := e.AddRouter("theirs", e.AddNetwork("theirs", "10.5.0.0/24"))
	before := e.Picture()
	converge(t, e, Cluster("router_id", router.ID()))
	equal(t, "interfaces", len(e.List(Ports, "device_id", e.One(Routers).ID())), 2)
	e.Run(Absent()).Changes()
	e.WantPicture(before)
}

func TestSubnetThatOverlapsOneOnTheExistingRouterIsRefused(t *testing.T) {
	e := simulated(t)
	e.AddRouter("theirs", e.AddNetwork("theirs", "10.0.0.0/16"))
	e.Run(Cluster("router_id", "theirs")).Refuses("subnet_cidr", "10.0.0.0/16")
}

func addExternalNetwork(e *Env, name string) Object {
	network := e.Admin.Create(Networks, Object{"name": name, "router:external": true})
	e.Admin.Create(Subnets, Object{"network_id": network.ID(), "cidr": "127.78.0.0/24", "ip_version": 4, "enable_dhcp": false})
	return network
}

func TestOneOfSeveralExternalNetworksMustBeNamed(t *testing.T) {
	e := simulated(t)
	second := addExternalNetwork(e, "second")
	e.Run(Cluster()).Refuses("external_net", "public", "second")
	converge(t, e, Cluster("floatingip_pool", "second"))
	has(t, e.One(Routers).Obj("external_gateway_info"), Object{"network_id": second.ID()})
	has(t, e.One(FloatingIPs), Object{"floating_network_id": second.ID()})
}
