package plan

import (
	"slices"
	"strings"

	"berth/internal/cloud"
	"berth/internal/slice"
)

// This file finds other people's things that would stop a deletion half way, so that it is refused before it starts.

func (p *planner) refuseBlockersOn(network cloud.Network) {
	balancers := slice.Filter(p.now.LoadBalancers, func(lb cloud.LoadBalancer) bool { return lb.NetworkID == network.ID })
	for _, lb := range balancers {
		switch {
		case p.gone[lb.ID] != nil:
		case madeByKubernetes(lb):
			p.refuse("Kubernetes' load balancer %s is on the cluster's subnet; delete its Service, or set delete_service_loadbalancers", lb)
		default:
			p.refuse("load balancer %s is on the cluster's network and is not the cluster's; its owner must remove it first", lb)
		}
	}
	for _, subnet := range p.now.Subnets {
		if subnet.NetworkID == network.ID && !subnet.Ours {
			p.refuse("subnet %s is on the cluster's network and is not the cluster's; its owner must remove it first", subnet)
		}
	}
	for _, port := range p.now.NeighboursOn(network.ID) {
		if !isPlumbing(port, balancers) && !p.isUplink(port) && !p.goesWithServer(port) {
			p.refusePort(port, "is on the cluster's network")
		}
	}
}

func (p *planner) refuseBlockersOf(router cloud.Router) {
	for _, port := range p.now.NeighboursOf(router.ID) {
		if port.IsRouterInterface() && !p.isUplink(port) {
			p.refuse("the cluster's router also serves subnet %s; take that off with `openstack router remove port %s %s`", cloud.IPv4(port.FixedIPs).SubnetID, router.ID, port.ID)
		}
	}
}

func (p *planner) refusePort(port cloud.Port, why string) {
	user := "is not the cluster's"
	if port.DeviceID != "" {
		user = "belongs to " + cloud.Printable(port.DeviceOwner+" "+port.DeviceID)
	}
	p.refuse("port %s at %s %s and %s; remove it first", port, port.IP(), why, user)
}

// goesWithServer tells a port that Nova made for a server that is being deleted. One that a person made has a name, and stays.
func (p *planner) goesWithServer(port cloud.Port) bool {
	return p.gone[port.DeviceID] != nil && port.Name == ""
}

func (p *planner) isUplink(port cloud.Port) bool {
	return port.IsRouterInterface() && slices.ContainsFunc(p.now.Subnets, func(s cloud.Subnet) bool { return s.Ours && port.On(s.ID) && port.IP() == s.Gateway })
}

// isPlumbing tells a port that goes with the network, its router or one of its load balancers.
func isPlumbing(port cloud.Port, balancers []cloud.LoadBalancer) bool {
	automatic := []string{"network:dhcp", "network:distributed", "network:router_centralized_snat"}
	return slices.Contains(automatic, port.DeviceOwner) || slices.ContainsFunc(balancers, func(lb cloud.LoadBalancer) bool {
		return port.ID == lb.PortID || strings.HasSuffix(port.Name, lb.ID) ||
			slices.ContainsFunc([]string{"octavia-lb-vrrp-", "octavia-lb-member-", "ovn-lb-hm-"}, func(prefix string) bool { return strings.HasPrefix(port.Name, prefix) })
	})
}

func madeByKubernetes(lb cloud.LoadBalancer) bool {
	return strings.HasPrefix(lb.Name, "kube_service_") || strings.HasPrefix(lb.Name, "kube_ingress_")
}
