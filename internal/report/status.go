package report

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"berth/internal/cloud"
	"berth/internal/slice"
	"berth/internal/spec"
)

// A Status is the state of a cluster's servers and load balancer.
type Status struct {
	Servers      []ServerStatus `json:"servers"`
	LoadBalancer *APIStatus     `json:"api"`
}

// An Address is a floating IP and where it came from.
type Address struct {
	FloatingIP string `json:"floating_ip,omitempty"`
	Origin     string `json:"origin,omitempty"` // supplied or allocated
}

func (a Address) withOrigin() string {
	if a.FloatingIP == "" {
		return "-"
	}
	return a.FloatingIP + " (" + a.Origin + ")"
}

// A ServerStatus is a row of the table.
type ServerStatus struct {
	Name   string   `json:"name"`
	Status string   `json:"status"`
	Roles  []string `json:"roles"`
	IP     string   `json:"ip"`
	Address
	Member string `json:"member_health,omitempty"`
}

// An APIStatus is the load balancer's.
type APIStatus struct {
	Status   string `json:"status"`
	Provider string `json:"provider"`
	VIP      string `json:"vip"`
	Port     int    `json:"port"`
	Address
}

// NewStatus reads a snapshot.
func NewStatus(now *cloud.Snapshot) Status {
	attached := now.AddressesByPort()
	address := func(portID string) Address {
		if f := attached[portID]; f != nil {
			return Address{f.Address, map[bool]string{true: "allocated", false: "supplied"}[f.Ours]}
		}
		return Address{}
	}
	var s Status
	for _, m := range now.Machines() {
		port := cmp.Or(m.Port, &cloud.Port{})
		row := ServerStatus{Name: m.Name, Status: "MISSING", IP: port.IP(), Address: address(port.ID)}
		if server := cmp.Or(m.Server, slice.Find(m.Others, func(cloud.Server) bool { return true })); server != nil {
			row.Status, row.Roles = server.Status, roles(server.Record())
		}
		if member := slice.Find(now.Parts.Members, func(member cloud.Member) bool { return member.Address == row.IP }); member != nil {
			row.Member = member.Health
		}
		s.Servers = append(s.Servers, row)
	}
	if api := now.API(); api != nil {
		s.LoadBalancer = &APIStatus{api.Provisioning, api.Provider, api.VIP, cmp.Or(now.Parts.Listener, &cloud.Listener{}).Port, address(api.PortID)}
	}
	return s
}

func roles(r cloud.Record) (names []string) {
	for _, group := range r.Groups {
		if name := map[string]string{spec.ControlPlane: "master", spec.Etcd: "etcd", spec.Workers: "worker", spec.Bastions: "bastion"}[group]; name != "" {
			names = append(names, name)
		}
	}
	return names
}

// String draws the table.
func (s Status) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(cells ...string) {
		_, _ = fmt.Fprintln(table, strings.Join(slice.Map(cells, func(cell string) string { return cmp.Or(cloud.Printable(cell), "-") }), "\t"))
	}
	if len(s.Servers) > 0 {
		row("HOST", "STATUS", "ROLES", "IP", "FLOATING IP", "MEMBER")
	}
	for _, server := range s.Servers {
		row(server.Name, server.Status, strings.Join(server.Roles, ","), server.IP, server.withOrigin(), server.Member)
	}
	if lb := s.LoadBalancer; lb != nil {
		row("API load balancer", lb.Status, lb.Provider, fmt.Sprintf("%s:%d", lb.VIP, lb.Port), lb.withOrigin(), "")
	}
	_ = table.Flush() // into memory
	return text.String()
}
