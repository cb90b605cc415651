package inventory

import (
	"berth/internal/cloud"
	"berth/internal/slice"
)

// controllerVariables set up the external cloud controller. Its credentials are never among them.
func (c *Cluster) controllerVariables(port cloud.Port, now *cloud.Snapshot) mapping {
	const lbaas = "external_openstack_lbaas_"
	vars := mapping{{"cloud_provider", "external"}, {"external_cloud_provider", "openstack"}, {lbaas + "enabled", now.NoLoadBalancers == nil}}
	subnet := slice.Find(now.Subnets, func(s cloud.Subnet) bool { return s.ID == cloud.IPv4(port.FixedIPs).SubnetID })
	if now.NoLoadBalancers != nil || subnet == nil {
		return vars
	}
	provider := now.ControllerProvider()
	if c.LoadBalancer != nil { // one that is known to work here
		provider = c.LoadBalancer.Provider
	}
	vars = append(vars, entry{lbaas + "provider", provider}, entry{lbaas + "method", cloud.Algorithm(provider)},
		entry{lbaas + "network_id", subnet.NetworkID}, entry{lbaas + "subnet_id", subnet.ID})
	// Our rules admit neither OVN's clients, who keep their own addresses, nor amphorae on a subnet that others share.
	if provider == cloud.OVN || now.IsShared(subnet.NetworkID) {
		vars = append(vars, entry{lbaas + "manage_security_groups", true})
	}
	if routers, _ := now.Gateways(*subnet); len(routers) > 0 {
		vars = append(vars, entry{lbaas + "floating_network_id", routers[0].Gateway.NetworkID})
	}
	return vars
}
