package cloud

import (
	"cmp"
	"slices"

	"berth/internal/slice"
	"berth/internal/spec"
)

// A Snapshot is the cloud as one run sees it. Lists are oldest first. What only some plans need is in details.go.
type Snapshot struct {
	Project string
	Marker  string // the description that the cluster's resources have
	Offers

	Networks       []Network // all that the project can see
	Subnets        []Subnet  // of the networks that the cluster uses
	Routers        []Router  // the project's, and the one that the input names
	RouterPorts    []Port    // routers' interfaces on those networks
	RouterSubnets  []Subnet  // those on the router that the input names; read only until ours has joined it
	SecurityGroups []SecurityGroup
	OtherGroups    []SecurityGroup // the rest of the project's
	Ports          []Port
	Notes          []Note
	FloatingIPs    []FloatingIP // the project's
	Servers        []Server
	OtherServers   []Server // named like ours, or holding a port or volume of ours
	ServerGroups   []ServerGroup
	Volumes        []Volume       // ours, and those that may be
	OtherVolumes   []Volume       // among them, all that our servers have
	LoadBalancers  []LoadBalancer // the project's
	Parts          Parts          // of the API's
	Doubts         []error        // what a destroy is forbidden to look for
	Locked         bool

	details map[string]*detail
}

// API returns the cluster's load balancer, or nil. Of twins, it is the one in use.
func (s *Snapshot) API() (api *LoadBalancer) {
	for i, lb := range s.LoadBalancers {
		if lb.Ours && !lb.Leaving() && (api == nil || len(api.Listeners) == 0 && len(lb.Listeners) > 0) {
			api = &s.LoadBalancers[i]
		}
	}
	return api
}

// KeepsEndpoint tells whether the inventory must leave the hosts' way to the API as the user has set it.
func (s *Snapshot) KeepsEndpoint() bool {
	return slices.ContainsFunc(s.Servers, func(server Server) bool { return server.Record().KeepsEndpoint })
}

// A Machine is what exists of one host.
type Machine struct {
	Name   string
	Server *Server  // the one that runs or is being built, if any
	Others []Server // failed builds, twins, and those being deleted
	Port   *Port
	Record Record // the server's

	Identity    *Identity    // of a master or an etcd host, unless the cluster is still in format v1
	Attachments []Attachment // as last noted
}

// Machines sorts the cluster's servers, ports and notes by host, in the inventory's order.
func (s *Snapshot) Machines() []*Machine {
	var all []*Machine
	byName := map[string]*Machine{}
	machine := func(name string) *Machine {
		if byName[name] == nil {
			byName[name] = &Machine{Name: name}
			all = append(all, byName[name])
		}
		return byName[name]
	}
	plugged := map[string]bool{}
	for _, port := range s.Ports {
		plugged[port.DeviceID] = true
	}
	hostOf := map[string]string{}
	for _, server := range slice.PreferFirst(s.Servers, func(s Server) bool { return plugged[s.ID] }, Server.HasRun) {
		record := server.Record()
		hostOf[server.ID] = record.Host
		if m := machine(record.Host); m.Server == nil && !server.NeverBooted() && !server.Leaving() {
			m.Server, m.Record = &server, record
		} else {
			m.Others = append(m.Others, server)
		}
	}
	for _, port := range slice.PreferFirst(s.Ports, func(p Port) bool { return p.DeviceID != "" }) {
		if m := machine(cmp.Or(hostOf[port.DeviceID], port.Name)); m.Port == nil {
			m.Port = &port
		}
	}
	for _, note := range s.Notes {
		if identity := note.Identity(); identity != nil {
			m := machine(identity.Host)
			if m.Identity == nil || m.Identity.ServerID == "" { // of twins, the one that has run counts
				m.Identity = identity
			}
		}
		if attachment := note.Attachment(); attachment != nil {
			m := machine(attachment.Host)
			m.Attachments = append(m.Attachments, *attachment)
		}
	}
	slices.SortFunc(all, func(a, b *Machine) int {
		return cmp.Or(cmp.Compare(a.Record.Order, b.Record.Order), spec.NaturalOrder(a.Name, b.Name))
	})
	return all
}

// IsShared tells a network on which other projects can have addresses too.
func (s *Snapshot) IsShared(networkID string) bool {
	return slices.ContainsFunc(s.Networks, func(n Network) bool {
		return n.ID == networkID && (n.Shared || n.External || n.Project != s.Project)
	})
}

// AddressesByPort maps ports to their floating IPs.
func (s *Snapshot) AddressesByPort() map[string]*FloatingIP {
	attached := map[string]*FloatingIP{}
	for i, address := range s.FloatingIPs {
		if address.PortID != "" {
			attached[address.PortID] = &s.FloatingIPs[i]
		}
	}
	return attached
}

// Gateways returns the routers that join the subnet to an external network. They are not all known if one
// is another project's.
func (s *Snapshot) Gateways(subnet Subnet) (routers []Router, allKnown bool) {
	allKnown = subnet.Project == s.Project
	for _, port := range s.RouterPorts {
		if !port.On(subnet.ID) {
			continue
		}
		if router := slice.Find(s.Routers, func(r Router) bool { return r.ID == port.DeviceID }); router == nil {
			allKnown = false
		} else if router.Gateway.NetworkID != "" {
			routers = append(routers, *router)
		}
	}
	return routers, allKnown
}
