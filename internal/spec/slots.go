package spec

import (
	"fmt"
	"maps"
	"slices"
)

// Variables that supply floating IPs.
const (
	MasterAddresses     = "k8s_master_fips"
	loadBalancerAddress = "k8s_master_loadbalancer_public_ip"
)

// A Slot is the place of one floating IP: on a host, or on the load balancer.
type Slot struct {
	Owner    string // the host's or load balancer's name
	Variable string // the key of Cluster.AddressLists that serves it
	Address  string // the user's; empty if none is listed for it
	InOrder  bool   // it takes its turn in a list that serves several hosts
}

// listAddresses gathers the user's floating IPs, which even a destroy must know.
func (in *input) listAddresses() {
	in.AddressLists = map[string][]string{
		MasterAddresses: in.master.floatingIPs, "k8s_node_fips": in.node.floatingIPs, "bastion_fips": in.bastion.floatingIPs,
	}
	single := func(variable, address string) {
		if address != "" {
			in.AddressLists[variable] = []string{address}
		}
	}
	single(loadBalancerAddress, in.loadBalancerIP)
	for variable, entries := range map[string]map[string]hostInput{"k8s_masters": in.masterMap, "k8s_nodes": in.nodeMap} {
		for key, entry := range entries {
			single(variable+"."+printable(key)+".reserved_floating_ip", entry.reservedIP)
		}
	}
}

func (in *input) describeSlots() (problems []error) {
	in.listAddresses()
	used := map[string]int{}
	add := func(owner, variable string, inOrder bool) {
		slot := Slot{Owner: owner, Variable: variable, InOrder: inOrder}
		if listed := in.AddressLists[variable]; used[variable] < len(listed) {
			slot.Address = listed[used[variable]]
		}
		used[variable]++
		in.Slots = append(in.Slots, slot)
	}
	for _, h := range in.Hosts {
		if h.reservedIP.Value != "" {
			add(h.Name, h.reservedIP.Variable, false)
		} else if h.addressList != "" {
			add(h.Name, h.addressList, true)
		}
	}
	if in.loadBalancerEnabled && !in.loadBalancerPrivate {
		add(in.LoadBalancerName(), loadBalancerAddress, false)
	}

	claimants := map[string]string{}
	for _, variable := range slices.Sorted(maps.Keys(in.AddressLists)) {
		listed := in.AddressLists[variable]
		if len(listed) > 0 && len(listed) < used[variable] {
			in.warn("%s lists %d of the %d addresses needed; the rest are allocated", variable, len(listed), used[variable])
		}
		for i, address := range listed {
			claimant := variable + in.ownerOf(variable, i)
			if other, taken := claimants[address]; taken && address != "" { // an unreadable one is reported already
				problems = append(problems, fmt.Errorf("%s is listed twice, in %s and in %s; an address can serve only one", address, other, claimant))
			}
			claimants[address] = claimant
		}
	}
	return problems
}

// ownerOf says whom the nth address of a list is for.
func (in *input) ownerOf(variable string, n int) string {
	for _, slot := range in.Slots {
		if slot.Variable == variable {
			if n--; n < 0 {
				return " (for " + slot.Owner + ")"
			}
		}
	}
	return ""
}
