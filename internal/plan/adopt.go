package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"berth/internal/apply"
	"berth/internal/cloud"
	"berth/internal/slice"
	"berth/internal/spec"
)

// terraformKinds match what follows the cluster's name in a server's, in the order of Terraform's inventory.
var terraformKinds = slice.Map([]string{
	`^-bastion-\d+$`, `^-etcd-\d+$`, `^-k8s-master-\d+$`, `^-k8s-master-ne-\d+$`, `^-k8s-master-nf-\d+$`, `^-k8s-master-ne-nf-\d+$`,
	`^-k8s-node-\d+$`, `^-k8s-node-nf-\d+$`,
}, regexp.MustCompile)

func builtByTerraform(cluster string, s cloud.Server) bool {
	return s.KeyName == "kubernetes-"+cluster && s.Metadata["kubespray_groups"] != "" && strings.HasPrefix(s.Name, cluster+"-")
}

// inTerraformOrder sorts servers as kubespray's terraform.py lists them: by kind, then by count, or by the text of their map key.
func inTerraformOrder(cluster string, servers []cloud.Server) {
	kind := func(s cloud.Server) int {
		return slices.IndexFunc(terraformKinds, func(kind *regexp.Regexp) bool { return kind.MatchString(strings.TrimPrefix(s.Name, cluster)) })
	}
	isMaster := func(s cloud.Server) bool { return slices.Contains(s.Record().Groups, spec.ControlPlane) }
	// Terraform builds a role from counts or from its map, never both, so one host with a map's name settles it for all.
	mapped := map[bool]bool{}
	for _, s := range servers {
		mapped[isMaster(s)] = mapped[isMaster(s)] || kind(s) < 0
	}
	rank := func(s cloud.Server) (rank int, fromMap bool) {
		switch k := kind(s); {
		case k == 0 || k == 1 || !mapped[isMaster(s)]:
			return k, false
		case isMaster(s):
			return 2, true
		}
		return len(terraformKinds), true
	}
	slices.SortFunc(servers, func(a, b cloud.Server) int {
		rankA, fromMap := rank(a)
		rankB, _ := rank(b)
		if fromMap {
			return cmp.Or(cmp.Compare(rankA, rankB), cmp.Compare(a.Name, b.Name))
		}
		return cmp.Or(cmp.Compare(rankA, rankB), spec.NaturalOrder(a.Name, b.Name))
	})
}

type adopter struct {
	*Plan
	*cloud.Survey
	name  string
	cloud *cloud.Client
}

// Adoption plans the marking of a cluster that kubespray's Terraform built. Servers are marked last, so that ordinary
// runs are refused until an interrupted adoption is repeated.
func Adoption(name string, found *cloud.Survey, client *cloud.Client) *Plan {
	a := &adopter{&Plan{}, found, name, client}
	servers := slice.Filter(found.Servers, func(s cloud.Server) bool {
		return builtByTerraform(name, s) && !s.Leaving() && (s.Ours || s.Cluster() == "")
	})
	switch marked := slice.Filter(found.Servers, func(s cloud.Server) bool { return s.Ours }); {
	case len(servers)+len(marked) == 0:
		a.refuse("the project has no servers that kubespray's Terraform built for the cluster %q; check the cluster's name, the project and the region", name)
		return a.Plan
	case !slices.ContainsFunc(servers, func(s cloud.Server) bool { return !s.Ours }):
		return a.Plan
	}
	inTerraformOrder(name, servers)
	ports := slice.Map(servers, a.portOf)
	if a.problems != nil {
		return a.Plan
	}
	api := slice.Find(found.LoadBalancers, func(lb cloud.LoadBalancer) bool {
		return lb.Name == name+"-api-loadbalancer" && slices.ContainsFunc(ports, func(p cloud.Port) bool { return p.On(lb.SubnetID) })
	})
	a.claimNetwork(ports, api)
	a.claimSecurityGroups(ports)
	for _, port := range ports {
		a.claim("port", port.Meta)
	}
	if api != nil {
		a.claim("loadbalancer", api.Meta)
		a.warn("the hosts go on reaching the API as they do now; to send them through the load balancer, set kubespray's loadbalancer_apiserver yourself")
	}
	a.claimServers(servers, ports, api)
	a.describeAddresses(servers, ports, api)
	return a.Plan
}

func (a *adopter) claim(kind string, m cloud.Meta) {
	if cluster, _ := cloud.Marker(m.Description); !m.Ours && cluster != "" {
		a.refuse("%s %s belongs to the cluster %s already", kind, m, cloud.Printable(cluster))
	} else if !m.Ours {
		words := strings.NewReplacer("_", " ", "loadbalancer", "load balancer").Replace(kind)
		a.add(apply.Update, words+" "+m.Name, "claim "+m.ID, func(ctx context.Context) error { return a.cloud.Claim(ctx, kind, m) })
	}
}

func (a *adopter) portOf(s cloud.Server) cloud.Port {
	if len(slice.Filter(a.Servers, func(other cloud.Server) bool { return other.Name == s.Name })) > 1 {
		a.refuse("more than one server is named %s; rename the one that is not in the cluster", cloud.Printable(s.Name))
	}
	if !s.Ours && !slices.Contains([]string{"ACTIVE", "SHUTOFF", "PAUSED", "SUSPENDED"}, s.Status) {
		a.refuse("server %s is %s, and Nova lets nobody mark it so; bring it back to ACTIVE first", s, cloud.Printable(s.Status))
	}
	if !s.Ours && s.Locked {
		a.refuse("server %s is locked, and Nova lets nobody mark it so; if whoever locked it agrees, run `openstack server unlock %s`", s, s.ID)
	}
	if !spec.HostName.MatchString(s.Name) {
		a.refuse("server %s has a name that Kubernetes cannot use for a host", s)
	}
	own := slice.Filter(a.Ports, func(p cloud.Port) bool { return p.DeviceID == s.ID })
	port := slice.Find(own, func(p cloud.Port) bool { return p.Name == s.Name || len(own) == 1 })
	if port == nil {
		a.refuse("server %s has no port of its own name; give its port on the cluster's network that name", s)
		return cloud.Port{}
	}
	return *port
}

// claimNetwork claims only what is surely the cluster's alone. The rest is borrowed: used, and never changed or deleted.
func (a *adopter) claimNetwork(ports []cloud.Port, api *cloud.LoadBalancer) {
	subnet := slice.Find(a.Subnets, func(s cloud.Subnet) bool {
		return s.Name == a.name+"-internal-network" && slices.ContainsFunc(ports, func(p cloud.Port) bool { return p.On(s.ID) })
	})
	network := slice.Find(a.Networks, func(n cloud.Network) bool { return subnet != nil && n.ID == subnet.NetworkID })
	balancers := slice.Filter(a.LoadBalancers, func(lb cloud.LoadBalancer) bool { return madeByKubernetes(lb) || api != nil && lb.ID == api.ID })
	if network == nil || network.Shared || network.External || len(network.SubnetIDs) != 1 || slices.ContainsFunc(a.Ports, func(p cloud.Port) bool {
		isHost := slices.ContainsFunc(ports, func(own cloud.Port) bool { return own.ID == p.ID })
		isUplink := p.IsRouterInterface() && p.IP() == subnet.Gateway
		return p.NetworkID == network.ID && !isHost && !isUplink && !isPlumbing(p, balancers)
	}) {
		a.warn("the network may not be the cluster's alone, so it is borrowed with its router: Berth never changes or deletes them")
		return
	}
	a.claim("subnet", subnet.Meta)
	a.claim("network", network.Meta)
	for _, router := range a.Routers {
		interfaces := slice.Filter(a.RouterPorts, func(p cloud.Port) bool { return p.DeviceID == router.ID && p.IsRouterInterface() })
		switch {
		case !slices.ContainsFunc(interfaces, func(p cloud.Port) bool { return p.On(subnet.ID) }):
		case router.Name == a.name+"-router" && len(interfaces) == 1:
			a.claim("router", router.Meta)
		default:
			a.warn("router %s may not be the cluster's alone, so it is borrowed: Berth never deletes it", router)
		}
	}
}

func (a *adopter) claimSecurityGroups(ports []cloud.Port) {
	groups := slice.Filter(a.SecurityGroups, func(g cloud.SecurityGroup) bool {
		described := strings.HasPrefix(g.Description, a.name+" - Kubernetes") || g.Description == a.name+" - Bastion Server"
		return g.Ours || described && strings.HasPrefix(g.Name, a.name+"-")
	})
	for _, group := range groups {
		used := slices.ContainsFunc(ports, func(p cloud.Port) bool { return slices.Contains(p.SecurityGroups, group.ID) })
		if used || len(slice.Filter(groups, func(g cloud.SecurityGroup) bool { return g.Name == group.Name })) == 1 {
			a.claim("security_group", group.Meta)
		}
	}
}

func (a *adopter) claimServers(servers []cloud.Server, ports []cloud.Port, api *cloud.LoadBalancer) {
	everythingElse := slices.Clone(a.Steps)
	members := 0
	for i, server := range servers {
		r := server.Record()
		r.Order, r.IP, r.Image = i+1, ports[i].IP(), server.ImageID()
		detail := "claim " + server.ID
		if slices.Contains(r.Groups, spec.Etcd) { // kubespray names members by their position
			members++
			r.Etcd, detail = members, fmt.Sprintf("%s, as member etcd%d", detail, members)
		}
		if api != nil && slices.Contains(r.Groups, spec.ControlPlane) {
			r.VIP = api.VIP
		}
		r.KeepsEndpoint = api != nil // Terraform's inventory does not send the hosts through the load balancer
		if !server.Ours {
			a.add(apply.Update, "server "+server.Name, detail, func(ctx context.Context) error { return a.cloud.StoreRecord(ctx, server, r) }, everythingElse...)
		}
	}
}

// describeAddresses tells the user of the floating IPs. Nothing shows which of them Terraform allocated, so all are the user's.
func (a *adopter) describeAddresses(servers []cloud.Server, ports []cloud.Port, api *cloud.LoadBalancer) {
	owners := map[string]string{}
	for i, port := range ports {
		owners[port.ID] = servers[i].Name
	}
	if api != nil {
		owners[api.PortID] = api.Name
	}
	found := map[string]bool{}
	for _, address := range a.FloatingIPs {
		if owner := owners[address.PortID]; owner != "" {
			found[owner+" has "+address.Address] = true
		}
	}
	if len(found) > 0 {
		a.warn("these floating IPs count as yours and are never released: %s",
			some(slices.SortedFunc(maps.Keys(found), spec.NaturalOrder)))
	}
}
