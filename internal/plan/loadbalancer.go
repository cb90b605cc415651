package plan

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"berth/internal/apply"
	"berth/internal/cloud"
	"berth/internal/slice"
	"berth/internal/spec"
)

const lbVariable = "k8s_master_loadbalancer_"

// The versions of Octavia's API, after "2.", that brought what Berth uses.
const (
	octaviaTimeouts     = 1
	octaviaFlavors      = 6
	octaviaAllowedCIDRs = 12
	octaviaZones        = 14
)

func (p *planner) planLoadBalancer() {
	want := p.want.LoadBalancer
	if want == nil {
		return
	}
	if p.now.NoLoadBalancers != nil {
		p.refuse("%senabled is true, but %w", lbVariable, p.now.NoLoadBalancers)
	}
	have := p.now.API()
	if have == nil {
		p.refuseUnmarkedLoadBalancer()
		p.api = p.createLoadBalancer(*want)
		return
	}
	p.api = existing(*have)
	if have.Provisioning == "ERROR" {
		p.refuse("%w", have.Broken("is in ERROR"))
	} else if part := p.now.Parts.Unready(); part != nil && part.Provisioning == "ERROR" {
		p.refuse("%w", have.Broken("has "+part.String()+" in ERROR"))
	}
	replace := "`openstack loadbalancer delete --cascade " + have.ID + "`"
	rebuild := remedy{"Nothing is rebuilt. To replace it, with the API down meanwhile, delete it and run again", strings.Trim(replace, "`")}
	if len(p.now.Parts.OtherListeners) > 0 {
		rebuild = remedy{advice: "Nothing is rebuilt, and a new one would lack the listeners that you added. Move those to a load balancer of their own first"}
	}
	if have.SubnetID != p.home.subnet.value.ID {
		p.refuse("the load balancer is on network %s, and the input puts the cluster on another subnet; change network_name back, or delete the load balancer with %s and run again",
			p.networkName(have.NetworkID), replace)
	}
	if want.VIP != "" && want.VIP != have.VIP {
		p.refuse("%svip is %s, but the load balancer has %s; change it back, or delete the load balancer with %s and run again", lbVariable, want.VIP, have.VIP, replace)
	}
	if want.Provider != "" && driver(want.Provider) != driver(have.Provider) {
		p.drift(have.Name, "the provider is "+have.Provider+", not "+want.Provider, rebuild)
	}
	if want.Zone != "" && want.Zone != have.Zone {
		p.drift(have.Name, "it is not in the zone "+want.Zone, rebuild)
	}
	if want.Flavor != "" && p.lacksFlavor(*have, want.Flavor) {
		p.drift(have.Name, "it does not have the flavor "+want.Flavor, rebuild)
	}
}

func (p *planner) refuseUnmarkedLoadBalancer() {
	for _, lb := range p.now.LoadBalancers {
		isEndpoint := slices.ContainsFunc(p.hosts, func(h *host) bool { return h.have.Record.VIP == lb.VIP })
		if isEndpoint && lb.SubnetID == p.home.subnet.value.ID && lb.Name == p.want.LoadBalancerName() && !lb.Leaving() {
			p.refuseUnmarked("loadbalancer", lb.Meta)
		}
	}
}

// lacksFlavor is false if the flavors cannot be read and only they could tell.
func (p *planner) lacksFlavor(lb cloud.LoadBalancer, wanted string) bool {
	if lb.FlavorID == "" || spec.IsUUID(wanted) {
		return !strings.EqualFold(lb.FlavorID, wanted)
	}
	return slices.ContainsFunc(p.now.LoadBalancerFlavors, func(f cloud.Choice) bool { return f.ID == lb.FlavorID && f.Name != wanted })
}

// driver gives the one name for the three that amphora goes by.
func driver(provider string) string {
	if provider == "octavia" || provider == "amphorav2" {
		return "amphora"
	}
	return provider
}

func (p *planner) createLoadBalancer(want spec.LoadBalancer) *future[cloud.LoadBalancer] {
	p.Needs[cloud.LoadBalancers]++
	p.Needs[cloud.Ports]++
	offered := func(key, value, kind string, choices []cloud.Choice, since int) string {
		switch wanted := named(lbVariable+key, value); {
		case value == "" || p.now.NoLoadBalancers != nil:
		case p.now.OctaviaVersion < since:
			p.refuse("%s, but this cloud's Octavia (API 2.%d) is too old for that; remove it", wanted, p.now.OctaviaVersion)
		case choices != nil:
			choice, _ := need(p, choices, wanted, "loadbalancer "+kind, asChoice)
			return cmp.Or(choice.ID, choice.Name)
		}
		return value
	}
	request := cloud.LoadBalancerRequest{
		Name: p.want.LoadBalancerName(), VIP: p.chooseVIP(want.VIP),
		Provider: offered("provider", want.Provider, "provider", p.now.Providers, 0),
		FlavorID: offered("flavor", want.Flavor, "flavor", p.now.LoadBalancerFlavors, octaviaFlavors),
		Zone:     offered("availability_zone", want.Zone, "availabilityzone", p.now.LoadBalancerZones, octaviaZones),
	}
	needs := []*apply.Step{p.home.subnet.step}
	for _, predecessor := range p.now.LoadBalancers {
		needs = append(needs, p.gone[predecessor.ID])
	}
	lb := create(p, "load balancer "+request.Name, request.VIP, func(ctx context.Context) (cloud.LoadBalancer, error) {
		request.SubnetID = p.home.subnet.value.ID
		return p.cloud.CreateLoadBalancer(ctx, request)
	}, needs...)
	if p.router != nil && p.router.step != nil { // the longest chain goes first
		p.router.step.After = []*apply.Step{lb.step}
	}
	return lb
}

// chooseVIP asks for the address of a deleted predecessor, since every host has it as the API's endpoint.
func (p *planner) chooseVIP(fixed string) string {
	if fixed != "" && !p.take(p.home, fixed) {
		p.refuse("%svip is %s, which is not a free address of the subnet %s; choose another", lbVariable, fixed, p.cidr(p.home))
	}
	former := cmp.Or(slice.Map(p.hosts, func(h *host) string { return h.have.Record.VIP })...)
	if former != "" && fixed == "" && p.take(p.home, former) {
		return former
	}
	switch {
	case former == "" || former == fixed:
	case fixed == "":
		p.refuse("the hosts reach the API at %s, the address of the load balancer that is gone, and it is not free%s; free it, or set %svip to another",
			cloud.Printable(former), p.describeHolder(former), lbVariable)
	default:
		p.warn("%svip moves the API from %s; the hosts reach it again only once they have been given the new address", lbVariable, cloud.Printable(former))
	}
	return fixed
}

func (p *planner) describeHolder(ip string) string {
	if port := slice.Find(p.now.NeighboursAt(ip), func(port cloud.Port) bool { return port.On(p.home.subnet.value.ID) }); port != nil {
		return ", as port " + port.String() + " has it"
	}
	return ""
}

// removeLoadBalancers deletes ours that are not wanted, and on request Kubernetes' own.
func (p *planner) removeLoadBalancers() {
	api := p.now.API()
	for _, lb := range p.now.LoadBalancers {
		// Every cluster names these alike, so only the subnet tells whose they are.
		onOurSubnet := slices.ContainsFunc(p.now.Subnets, func(s cloud.Subnet) bool { return s.Ours && s.ID == lb.SubnetID })
		isAPI := api != nil && lb.ID == api.ID
		var needs []*apply.Step
		switch {
		case !lb.Ours && p.want.Absent && onOurSubnet && (lb.Leaving() || p.want.DeleteServiceLoadBalancers && madeByKubernetes(lb)):
			needs = p.releaseServiceAddress(lb)
		case !lb.Ours || isAPI && p.want.LoadBalancer != nil:
			continue
		case lb.Leaving() || p.mayDelete(p.want.LoadBalancerName()) || !isAPI && len(lb.Listeners) == 0:
		case isAPI:
			p.refuse("the input no longer describes the load balancer; set %senabled, or name %s in remove_hosts to delete it", lbVariable, p.want.LoadBalancerName())
			continue
		default:
			p.warn("load balancer %s is a twin of the cluster's that has listeners, so it is kept; see what it serves before you delete it", lb)
			continue
		}
		step := p.add(apply.Delete, "load balancer "+lb.Name, lb.ID, with(p.cloud.DeleteLoadBalancer, lb), needs...)
		p.gone[lb.ID], p.gone[lb.PortID] = step, step
	}
}

// releaseServiceAddress goes first: once its load balancer is gone, nothing ties the address to this cluster.
func (p *planner) releaseServiceAddress(lb cloud.LoadBalancer) []*apply.Step {
	address := p.now.AddressesByPort()[lb.PortID]
	if address == nil || !p.want.DeleteServiceLoadBalancers || p.listed()[address.Address] ||
		!strings.HasPrefix(address.Description, "Floating IP for Kubernetes ") || !strings.Contains(address.Description, " from cluster ") {
		return nil
	}
	return []*apply.Step{p.add(apply.Delete, "floating IP "+address.Address, "allocated by Kubernetes for "+lb.Name, with(p.cloud.ReleaseFloatingIP, *address))}
}
