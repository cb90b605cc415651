package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// without returns the resources that the other census lacks.
func (c census) without(other census) census {
	rest := census{}
	for kind, resources := range c {
		for id, r := range resources {
			if _, shared := other[kind][id]; !shared {
				if rest[kind] == nil {
					rest[kind] = map[string]resource{}
				}
				rest[kind][id] = r
			}
		}
	}
	return rest
}

func (c census) describe(what string) []string {
	var lines []string
	for _, kind := range slices.Sorted(maps.Keys(c)) {
		lines = append(lines, fmt.Sprintf("%s %s: %d", kind, what, len(c[kind])))
	}
	return lines
}

// verifyDestroyed lists how the project differs from what it was before the cluster.
func verifyDestroyed(before, now census) []string {
	return append(now.without(before).describe("left"), before.without(now).describe("of the user's deleted")...)
}

// verifyBuilt lists what is wrong with the cluster, given the project before it, before this phase and now.
func verifyBuilt(c cluster, before, previous, now census) []string {
	problems := previous.without(now).describe("deleted or replaced")
	complain := func(format string, args ...any) { problems = append(problems, fmt.Sprintf(format, args...)) }
	built := now.without(before)

	hosts := fixedHosts + c.workers
	want := map[string]int{
		"servers": hosts, "networks": 1, "subnets": 1, "routers": 1, "floatingips": 2, "volumes": 0, "server_groups": 0,
		"loadbalancers": 1, "listeners": 1, "pools": 1, "healthmonitors": 1, "members": masters,
	}
	switch c.variant {
	case supplied:
		want["floatingips"] = 0
	case volumes:
		want["volumes"] = hosts
	case antiAffinity:
		want["server_groups"] = 1 + min(c.workers, 1)
	}
	for _, kind := range slices.Sorted(maps.Keys(want)) {
		if len(built[kind]) != want[kind] {
			complain("%d new %s, not %d", len(built[kind]), kind, want[kind])
		}
	}
	for _, kind := range []string{"servers", "loadbalancers", "listeners", "pools", "healthmonitors", "members"} {
		for _, r := range built[kind] {
			if status := r.Status + r.ProvisioningStatus; status != "ACTIVE" { // each kind has one of the two
				complain("%s of the %s is %s", r.ID, kind, status)
			}
		}
	}

	portOf := map[string]resource{}
	for _, port := range built["ports"] {
		portOf[port.DeviceID] = port
	}
	publicAddressOf := map[string]string{}
	for _, ip := range now["floatingips"] {
		publicAddressOf[ip.PortID] = ip.FloatingIP
	}
	inPool := map[string]bool{}
	for _, member := range built["members"] {
		inPool[member.Address] = true
	}
	for _, lb := range built["loadbalancers"] {
		if publicAddressOf[lb.VIPPortID] == "" {
			complain("the load balancer has no public address")
		}
	}
	for _, server := range built["servers"] {
		port := portOf[server.ID]
		if len(port.FixedIPs) == 0 {
			complain("%s has no address", server.Name)
			continue
		}
		isMaster, isBastion := strings.Contains(server.Name, "-master-"), strings.Contains(server.Name, "-bastion-")
		if isMaster && !inPool[port.FixedIPs[0].Address] {
			complain("%s is not in the pool", server.Name)
		}
		if (isBastion || isMaster && c.variant == supplied) && publicAddressOf[port.ID] == "" {
			complain("%s has no public address", server.Name)
		}
	}
	return problems
}
