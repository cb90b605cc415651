package simcloud

import (
	"net/netip"
	"slices"
	"strings"
)

const maxMTU = 1450

func (c *Cloud) networkKind() neutronKind {
	return neutronKind{
		name: "network", title: "Network", table: &c.networks,
		settable: Object{
			"name": "", "admin_state_up": true, "mtu": maxMTU, "dns_domain": "", "shared": false, "router:external": false,
			"port_security_enabled": !c.profile.NoPortSecurity, "availability_zone_hints": []string{},
		},
		adminOnly: []string{"shared", "router:external"},
		derived:   []string{"status"},
		shared:    func(r *request, o Object) bool { return r.shares(o) || o.Bool("router:external") },
		create: func(_ *request, o Object) {
			checkNetwork(o)
			o["status"], o["subnets"] = "ACTIVE", []string{}
		},
		update: func(_ *request, _, changes Object) { checkNetwork(changes) },
		remove: func(_ *request, o Object) {
			ports := c.ports.where("network_id", o.ID())
			if inUse := filter(ports, blocksDeletion); len(inUse) > 0 {
				panic(refuse(409, "Unable to complete operation on network %s. There are one or more ports still in use on the network, "+
					"id for these ports is: %s.", o.ID(), strings.Join(ids(inUse), ",")).as("NetworkInUse"))
			}
			for _, port := range ports {
				c.removePort(port)
			}
			for _, id := range o.Strs("subnets") {
				c.subnets.remove(id)
			}
			c.networks.remove(o.ID())
		},
	}
}

func checkNetwork(o Object) {
	if o.Int("mtu") > maxMTU {
		panic(invalidInput("Requested MTU is too big, maximum is %d", maxMTU))
	}
	if domain := o.Str("dns_domain"); domain != "" && !strings.HasSuffix(domain, ".") {
		panic(refuse(400, "Invalid input for dns_domain. Reason: '%s' is not a FQDN.", domain))
	}
}

// blocksDeletion is false for the ports that Neutron removes with their subnet.
func blocksDeletion(port Object) bool {
	owner := port.Str("device_owner")
	return owner != "network:dhcp" && owner != "network:distributed"
}

func (c *Cloud) subnetKind() neutronKind {
	return neutronKind{
		name: "subnet", title: "Subnet", table: &c.subnets,
		settable: Object{
			"name": "", "network_id": nil, "cidr": nil, "ip_version": nil, "gateway_ip": "", "enable_dhcp": true,
			"allocation_pools": nil, "dns_nameservers": []string{}, "host_routes": []Object{},
			"ipv6_ra_mode": nil, "ipv6_address_mode": nil, "subnetpool_id": nil,
		},
		readOnly: []string{"network_id", "cidr", "ip_version", "ipv6_ra_mode", "ipv6_address_mode"},
		shared:   func(r *request, o Object) bool { return r.shares(c.networks.byID[o.Str("network_id")]) },
		create:   c.createSubnet,
		update:   func(_ *request, _, changes Object) { checkNameservers(changes) },
		remove: func(_ *request, o Object) {
			if isAutomatic(o) {
				c.removeAutomaticAddresses(o)
			}
			ports := c.portsOnSubnet(o.ID())
			if slices.ContainsFunc(ports, blocksDeletion) {
				panic(refuse(409, "Unable to complete operation on subnet %s: One or more ports have an IP allocation from this subnet.",
					o.ID()).as("SubnetInUse"))
			}
			for _, port := range ports {
				c.removePort(port)
			}
			network := c.networks.byID[o.Str("network_id")]
			network["subnets"] = without(network.Strs("subnets"), o.ID())
			c.subnets.remove(o.ID())
		},
	}
}

func (c *Cloud) createSubnet(r *request, o Object) {
	prefix, err := netip.ParsePrefix(o.Str("cidr"))
	if err != nil {
		panic(refuse(400, "Invalid input for cidr. Reason: '%s' is not a valid IP subnet.", o.Str("cidr")))
	}
	prefix = prefix.Masked()
	if o.Int("ip_version") != ipVersion(prefix.Addr()) {
		panic(invalidInput("cidr '%s' does not match the ip_version '%v'", prefix, o["ip_version"]))
	}
	checkNameservers(o)
	network := c.networkKind().find(r, o.Str("network_id"))
	if !r.owns(network) {
		panic(forbidden("create_subnet"))
	}
	for _, id := range network.Strs("subnets") {
		if cidr(c.subnets.byID[id]).Overlaps(prefix) {
			panic(invalidInput("Requested subnet with cidr: %s for network: %s overlaps with another subnet", prefix, network.ID()))
		}
	}
	o["cidr"] = prefix.String()
	gateway, last := prefix.Addr().Next(), lastAddress(prefix).Prev()
	if prefix.Addr().Is6() {
		gateway, last = prefix.Addr(), lastAddress(prefix)
	}
	if o["gateway_ip"] == "" {
		o["gateway_ip"] = gateway.String()
	}
	if o["allocation_pools"] == nil {
		o["allocation_pools"] = []Object{{"start": gateway.Next().String(), "end": last.String()}}
	}
	for _, pool := range o.Objs("allocation_pools") {
		if !prefix.Contains(address(pool.Str("start"))) || !prefix.Contains(address(pool.Str("end"))) {
			panic(refuse(400, "The allocation pool %s-%s spans beyond the subnet cidr %s.", pool["start"], pool["end"], prefix).as("OutOfBoundsAllocationPool"))
		}
	}
	network["subnets"] = append(network.Strs("subnets"), o.ID())
	c.touch(network)
	if isAutomatic(o) {
		c.addAutomaticAddresses(o)
	}
	if c.profile.DHCPPorts && o.Bool("enable_dhcp") {
		c.after(0, func() { c.addDHCPPort(o) })
	}
}

func (c *Cloud) addDHCPPort(subnet Object) {
	owner := "network:dhcp"
	if c.profile.OVN {
		owner = "network:distributed"
	}
	// The subnet may have gone or be full, and nobody is there to be told.
	_ = try(func() {
		c.addServicePort(subnet, "", Object{"project_id": subnet["project_id"], "device_owner": owner, "device_id": "dhcp-" + subnet.Str("network_id")})
	})
}

func checkNameservers(subnet Object) {
	servers := subnet.Strs("dns_nameservers")
	for i, server := range servers {
		if !address(server).IsValid() || slices.Contains(servers[:i], server) {
			panic(refuse(400, "Invalid input for dns_nameservers. Reason: '%s' is not a valid nameserver, or is a duplicate.", server))
		}
	}
}

func (c *Cloud) portsOnSubnet(id string) []Object {
	return filter(c.ports.rows, func(port Object) bool { return addressOn(port, id) != "" })
}

// addressOn returns the port's address on the subnet, or "".
func addressOn(port Object, subnet string) string {
	for _, ip := range port.Objs("fixed_ips") {
		if ip.Str("subnet_id") == subnet {
			return ip.Str("ip_address")
		}
	}
	return ""
}

// pickAddress returns the address that is wanted, or else a free one, without
// taking it. It goes round the pools, so a released address is not reused soon.
func (c *Cloud) pickAddress(subnet Object, wanted string) netip.Addr {
	if wanted != "" {
		a, prefix := address(wanted), cidr(subnet)
		isEdge := a == prefix.Addr() || a == lastAddress(prefix)
		if !prefix.Contains(a) || isEdge && wanted != subnet["gateway_ip"] {
			panic(refuse(400, "IP address %s is not a valid IP for the specified subnet.", wanted).as("InvalidIpForSubnet"))
		}
		if c.addresses[lease{subnet.ID(), a}] {
			panic(refuse(409, "IP address %s already allocated in subnet %s", a, subnet.ID()).as("IpAddressAlreadyAllocated"))
		}
		return a
	}
	for _, after := range []netip.Addr{address(subnet.Str("_last")), {}} {
		for _, pool := range subnet.Objs("allocation_pools") {
			a, end := address(pool.Str("start")), address(pool.Str("end"))
			if !after.Less(a) {
				a = after.Next()
			}
			for ; !end.Less(a); a = a.Next() {
				if !c.addresses[lease{subnet.ID(), a}] {
					subnet["_last"] = a.String()
					return a
				}
			}
		}
	}
	panic(refuse(409, "No more IP addresses available on network %s.", subnet["network_id"]).as("IpAddressGenerationFailure"))
}

func inPools(subnet Object, a netip.Addr) bool {
	return slices.ContainsFunc(subnet.Objs("allocation_pools"), func(pool Object) bool {
		return !a.Less(address(pool.Str("start"))) && !address(pool.Str("end")).Less(a)
	})
}

// address returns the zero address for text that is not one.
func address(text string) netip.Addr {
	a, _ := netip.ParseAddr(text)
	return a
}

// parseRange reads a CIDR or a bare address. It returns the zero prefix for anything else.
func parseRange(text string) netip.Prefix {
	if a := address(text); a.IsValid() {
		return netip.PrefixFrom(a, a.BitLen())
	}
	prefix, _ := netip.ParsePrefix(text)
	return prefix
}

func cidr(subnet Object) netip.Prefix { return parseRange(subnet.Str("cidr")) }

func ipVersion(a netip.Addr) int {
	if a.Is4() {
		return 4
	}
	return 6
}

func lastAddress(prefix netip.Prefix) netip.Addr {
	bytes := prefix.Addr().AsSlice()
	for bit := prefix.Bits(); bit < 8*len(bytes); bit++ {
		bytes[bit/8] |= 0x80 >> (bit % 8)
	}
	last, _ := netip.AddrFromSlice(bytes)
	return last
}
