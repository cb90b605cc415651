package simcloud

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

const (
	routerInterface = "network:router_interface"
	maxAddressPairs = 10
)

func (c *Cloud) portKind() neutronKind {
	return neutronKind{
		name: "port", title: "Port", table: &c.ports,
		settable: Object{
			"name": "", "network_id": nil, "admin_state_up": true, "fixed_ips": nil, "mac_address": nil, "device_id": "", "device_owner": "",
			"security_groups": nil, "allowed_address_pairs": nil, "port_security_enabled": nil,
			"dns_name": "", "binding:vnic_type": "normal", "extra_dhcp_opts": []Object{},
		},
		readOnly: []string{"network_id"},
		derived:  []string{"status"},
		// A network's owner sees every port on it, such as those of Octavia's amphorae.
		shared: func(r *request, o Object) bool { return r.owns(c.networks.byID[o.Str("network_id")]) },
		create: c.createPort,
		update: func(r *request, o, changes Object) {
			checkPortPolicy(r, "update", c.networks.byID[o.Str("network_id")], changes)
			updated := maps.Clone(o)
			maps.Copy(updated, changes)
			c.checkPortSecurity(r, updated, changes.has("security_groups"))
			changes["allowed_address_pairs"] = updated["allowed_address_pairs"]
			if changes.has("fixed_ips") {
				c.holdAddresses(o, false)
				defer c.holdAddresses(o, true)
				o["fixed_ips"] = c.pickAddresses(updated)
				delete(changes, "fixed_ips")
			}
		},
		remove: func(_ *request, o Object) {
			if owner := o.Str("device_owner"); strings.HasPrefix(owner, "network:router") || owner == "network:floatingip" {
				panic(refuse(409, "Port %s cannot be deleted directly via the port API: has device owner %s.", o.ID(), owner).as("ServicePortInUse"))
			}
			c.removePort(o)
		},
	}
}

func (c *Cloud) createPort(r *request, o Object) {
	network := c.networkKind().find(r, o.Str("network_id"))
	if !r.owns(network) && !r.shares(network) {
		panic(refuse(403, "Tenant %s not allowed to create port on this network", r.project.ID))
	}
	checkPortPolicy(r, "create", network, o)
	if o["port_security_enabled"] == nil {
		o["port_security_enabled"] = network["port_security_enabled"]
	}
	if o["security_groups"] == nil {
		o["security_groups"] = []string{}
		if o.Bool("port_security_enabled") {
			o["security_groups"] = []string{c.defaultGroup(o.Str("project_id"))}
		}
	}
	if o["mac_address"] == nil {
		o["mac_address"] = "fa:16:3e:" + o.ID()[:2] + ":" + o.ID()[2:4] + ":" + o.ID()[4:6]
	}
	c.checkPortSecurity(r, o, true)
	if r.body.has("ports") {
		o["allowed_address_pairs"] = []Object{} // The lab's Neutron checks them in a bulk create, and then forgets them.
	}
	o["status"], o["fixed_ips"] = "DOWN", c.pickAddresses(o)
	if r.body.has("ports") && slices.ContainsFunc(c.subnetsOf(network), isAutomatic) {
		panic(internalError) // The lab's Neutron works out a bulk call's automatic addresses before it has the MACs.
	}
	c.holdAddresses(o, true)
}

// checkPortSecurity checks a port's groups and address pairs, and completes the pairs.
func (c *Cloud) checkPortSecurity(r *request, port Object, newGroups bool) {
	groups, secured := port.Strs("security_groups"), port.Bool("port_security_enabled")
	pairs := []Object{}
	for _, pair := range port.Objs("allowed_address_pairs") {
		pair = Object{"ip_address": pair["ip_address"], "mac_address": cmp.Or(pair.Str("mac_address"), port.Str("mac_address"))}
		if !parseRange(pair.Str("ip_address")).IsValid() {
			panic(refuse(400, "Invalid input for allowed_address_pairs. Reason: '%v' is not a valid IP address.", pair["ip_address"]))
		}
		if slices.ContainsFunc(pairs, func(other Object) bool { return maps.Equal(other, pair) }) {
			panic(refuse(400, "Request contains duplicate address pair: mac_address %s ip_address %s.",
				pair["mac_address"], pair["ip_address"]).as("DuplicateAddressPairInRequest"))
		}
		pairs = append(pairs, pair)
	}
	port["allowed_address_pairs"] = pairs
	switch {
	case len(pairs) > maxAddressPairs:
		panic(refuse(400, "The number of allowed address pair exceeds the maximum %d.", maxAddressPairs).as("AllowedAddressPairExhausted"))
	case !secured && len(pairs) > 0:
		panic(refuse(409, "Port Security must be enabled in order to have allowed address pairs on a port.").as("AddressPairAndPortSecurityRequired"))
	case !secured && len(groups) > 0 && newGroups:
		panic(refuse(400, "Port security must be enabled and port must have an IP address in order to use security groups.").
			as("PortSecurityAndIPRequiredForSecurityGroups"))
	case !secured && len(groups) > 0:
		panic(refuse(409, "Port has security group associated. Cannot disable port security or ip address until security group is removed").
			as("PortSecurityPortHasSecurityGroup"))
	case newGroups:
		c.checkGroupsAgree(r, groups)
	}
}

func (c *Cloud) subnetsOf(network Object) []Object {
	var subnets []Object
	for _, id := range network.Strs("subnets") {
		subnets = append(subnets, c.subnets.byID[id])
	}
	return subnets
}

// pickAddresses completes a port's fixed_ips. If it has no such list, it gets an
// address from the network's first subnet of each IP version.
func (c *Cloud) pickAddresses(port Object) []Object {
	subnets := c.subnetsOf(c.networks.byID[port.Str("network_id")])
	isRouter := port["device_owner"] == routerInterface
	wanted := port.Objs("fixed_ips")
	if port["fixed_ips"] == nil {
		for _, version := range []int{4, 6} {
			if i := slices.IndexFunc(subnets, func(s Object) bool { return s.Int("ip_version") == version && !isAutomatic(s) }); i >= 0 {
				wanted = append(wanted, Object{"subnet_id": subnets[i].ID()})
			}
		}
	}
	picked := []Object{}
	for _, ip := range wanted {
		i := slices.IndexFunc(subnets, func(s Object) bool {
			return s.ID() == ip.Str("subnet_id") || !ip.has("subnet_id") && cidr(s).Contains(address(ip.Str("ip_address")))
		})
		switch {
		case i >= 0 && isAutomatic(subnets[i]) && !isRouter:
			if asked := ip.Str("ip_address"); asked != "" && asked != automaticAddress(subnets[i], port)["ip_address"] {
				panic(refuse(400, "IPv6 address %s cannot be directly assigned to a port on subnet %s as the subnet is configured "+
					"for automatic addresses", asked, subnets[i].ID()).as("AllocationOnAutoAddressSubnet"))
			}
		case i >= 0:
			picked = append(picked, Object{"subnet_id": subnets[i].ID(), "ip_address": c.pickAddress(subnets[i], ip.Str("ip_address")).String()})
		case ip.has("subnet_id"):
			c.subnetKind().find(c.asAdmin(), ip.Str("subnet_id"))
			panic(invalidInput("Failed to create port on network %s, because fixed_ips included invalid subnet %s", port["network_id"], ip["subnet_id"]))
		default:
			panic(refuse(400, "IP address %s is not a valid IP for any of the subnets on the specified network.", ip["ip_address"]).as("InvalidIpForNetwork"))
		}
	}
	if !isRouter {
		for _, subnet := range filter(subnets, isAutomatic) {
			picked = append(picked, automaticAddress(subnet, port))
		}
	}
	return picked
}

func (c *Cloud) holdAddresses(port Object, held bool) {
	for _, ip := range port.Objs("fixed_ips") {
		c.addresses[lease{ip.Str("subnet_id"), address(ip.Str("ip_address"))}] = held
	}
}

// addServicePort makes a port that a service needs for itself, at the wanted address if any.
func (c *Cloud) addServicePort(subnet Object, wanted string, port Object) Object {
	port["network_id"], port["security_groups"] = subnet["network_id"], []string{}
	port["fixed_ips"] = []Object{{"subnet_id": subnet.ID(), "ip_address": wanted}}
	return c.create(c.asAdmin(), c.portKind(), port)
}

// removePort deletes a port. Its floating IP is detached and stays allocated.
func (c *Cloud) removePort(port Object) {
	for _, ip := range c.floatingIPs.where("port_id", port.ID()) {
		maps.Copy(ip, detached)
		c.touch(ip)
	}
	c.holdAddresses(port, false)
	c.ports.remove(port.ID())
}

func (c *Cloud) removePortsOf(device string) {
	for _, port := range c.ports.where("device_id", device) {
		c.removePort(port)
	}
}
