// Package inventory describes a cluster to Ansible and kubespray, from a snapshot of the cloud alone.
package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"berth/internal/cloud"
	"berth/internal/slice"
	"berth/internal/spec"
)

// A Host is a server that runs or is being built.
type Host struct {
	Name       string   `json:"name"`
	ID         string   `json:"id"`
	IP         string   `json:"ip"`
	FloatingIP *string  `json:"floating_ip"`
	Groups     []string `json:"groups"`

	record    cloud.Record
	port      cloud.Port
	admitsSSH bool
}

// A LoadBalancer is the API's.
type LoadBalancer struct {
	ID         string  `json:"id"`
	Provider   string  `json:"provider"`
	VIP        string  `json:"vip"`
	FloatingIP *string `json:"floating_ip"`
	Port       int     `json:"port"`
}

// A Cluster is what a run reports of the cloud.
type Cluster struct {
	Hosts        []Host        `json:"hosts"`
	MasterIPs    []string      `json:"k8s_master_fips"`
	LoadBalancer *LoadBalancer `json:"loadbalancer"`
	Inventory    *Inventory    `json:"inventory"`
}

// ErrNeedsInput comes with a cluster that is described in full, apart from its inventory.
var ErrNeedsInput = errors.New("supplementary_addresses_in_ssl_keys holds a template, which is not stored in the cloud; name the input with -f")

// Describe reads the cluster from the snapshot. Of the input it uses only the user's certificate names, the hosts that
// are leaving, and the order of the masters' addresses.
func Describe(want *spec.Cluster, now *cloud.Snapshot) (*Cluster, error) {
	c := &Cluster{Hosts: []Host{}, MasterIPs: []string{}}
	attached := now.AddressesByPort()
	floatingIP := func(portID string) *string {
		if attached[portID] == nil {
			return nil
		}
		return &attached[portID].Address
	}
	// Kubespray cannot remove the first host of a group.
	for _, m := range slice.PreferFirst(now.Machines(), func(m *cloud.Machine) bool { return !slices.Contains(want.RemoveHosts, m.Name) }) {
		if m.Server == nil {
			continue
		}
		port := *cmp.Or(m.Port, &cloud.Port{})
		h := Host{Name: m.Name, ID: m.Server.ID, IP: cmp.Or(port.IP(), m.Record.IP), FloatingIP: floatingIP(port.ID), record: m.Record, port: port}
		h.Groups, h.admitsSSH = groupsOf(h), admitsSSH(port, now.SecurityGroups)
		c.Hosts = append(c.Hosts, h)
	}
	if api := now.API(); api != nil {
		c.LoadBalancer = &LoadBalancer{ID: api.ID, Provider: api.Provider, VIP: api.VIP, FloatingIP: floatingIP(api.PortID)}
		if now.Parts.Listener != nil {
			c.LoadBalancer.Port = now.Parts.Listener.Port
		}
	}
	masters := c.in(spec.ControlPlane)
	place := func(h Host) int {
		return slices.IndexFunc(want.Slots, func(s spec.Slot) bool { return s.Owner == h.Name })
	}
	slices.SortStableFunc(masters, func(a, b Host) int { return cmp.Compare(place(a), place(b)) })
	for _, h := range masters {
		if h.FloatingIP != nil {
			c.MasterIPs = append(c.MasterIPs, *h.FloatingIP)
		}
	}
	if want.InventoryOnly && !want.CertificateNames.Given && now.Settings().NamesUnstored {
		return c, ErrNeedsInput
	}
	c.Inventory = c.inventory(want, now)
	return c, errors.Join(append(slice.Map(c.Hosts, Host.check), c.Inventory.check())...)
}

func groupsOf(h Host) []string {
	var groups []string
	if h.record.Etcd > 0 {
		groups = append(groups, spec.Etcd)
	}
	for _, group := range h.record.Groups {
		if group != spec.Etcd && group != spec.NoFloating && !slices.Contains(groups, group) {
			groups = append(groups, group)
		}
	}
	if h.FloatingIP == nil {
		groups = append(groups, spec.NoFloating)
	}
	return groups
}

// admitsSSH gives the benefit of the doubt to ports without groups, and to other people's groups.
func admitsSSH(port cloud.Port, ours []cloud.SecurityGroup) bool {
	return len(port.SecurityGroups) == 0 || slices.ContainsFunc(port.SecurityGroups, func(groupID string) bool {
		group := slice.Find(ours, func(g cloud.SecurityGroup) bool { return g.ID == groupID })
		return group == nil || group.AdmitsSSH()
	})
}

// check keeps edited metadata out of the inventory, where it could become a template or part of a command.
func (h Host) check() error {
	_, err := netip.ParseAddr(h.IP)
	if h.FloatingIP != nil && err == nil {
		_, err = netip.ParseAddr(*h.FloatingIP)
	}
	badGroup := slices.ContainsFunc(h.Groups, func(g string) bool { return !spec.GroupName.MatchString(g) || g == "all" || g == "_meta" })
	if err != nil || badGroup || !spec.HostName.MatchString(h.Name) || !spec.UserName.MatchString(h.record.SSHUser) {
		return fmt.Errorf("server %s has metadata (berth_host, berth_ip, kubespray_groups or ssh_user) that does not belong in an inventory; apply the input to put it back", h.ID)
	}
	return nil
}

func (h Host) in(group string) bool { return slices.Contains(h.Groups, group) }

func (c *Cluster) in(group string) []Host {
	return slice.Filter(c.Hosts, func(h Host) bool { return h.in(group) })
}
