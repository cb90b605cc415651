package simcloud

import (
	"net"
	"net/netip"
	"slices"
)

// isAutomatic reports whether a subnet's addresses follow from the ports' MACs.
// Every port on its network gets one, even a port that asks for no address.
func isAutomatic(subnet Object) bool {
	modes := []string{"slaac", "dhcpv6-stateless"}
	return slices.Contains(modes, subnet.Str("ipv6_address_mode")) || slices.Contains(modes, subnet.Str("ipv6_ra_mode"))
}

// automaticAddress returns the port's EUI-64 address on the subnet, as an item of fixed_ips.
func automaticAddress(subnet, port Object) Object {
	mac, err := net.ParseMAC(port.Str("mac_address"))
	if err != nil {
		panic(refuse(400, "Invalid input for mac_address. Reason: '%s' is not a valid MAC address.", port["mac_address"]))
	}
	const universalBit = 0x02
	bytes := cidr(subnet).Addr().As16()
	copy(bytes[8:], []byte{mac[0] ^ universalBit, mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5]})
	return Object{"subnet_id": subnet.ID(), "ip_address": netip.AddrFrom16(bytes).String()}
}

// addAutomaticAddresses serves the ports that were on the network before the subnet.
func (c *Cloud) addAutomaticAddresses(subnet Object) {
	for _, port := range c.ports.where("network_id", subnet.Str("network_id")) {
		if port["device_owner"] != routerInterface {
			port["fixed_ips"] = append(port.Objs("fixed_ips"), automaticAddress(subnet, port))
			c.touch(port)
		}
	}
}

// removeAutomaticAddresses takes them back, so that only a router keeps the subnet in use.
func (c *Cloud) removeAutomaticAddresses(subnet Object) {
	for _, port := range c.portsOnSubnet(subnet.ID()) {
		if port["device_owner"] != routerInterface {
			port["fixed_ips"] = filter(port.Objs("fixed_ips"), func(ip Object) bool { return ip["subnet_id"] != subnet.ID() })
			c.touch(port)
		}
	}
}
