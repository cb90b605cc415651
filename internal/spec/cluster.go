// Package spec decodes, defaults and validates the input. It flattens the many counts and maps into one list of
// hosts, so that nothing after it knows about kinds of master.
package spec

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-multierror"
)

// A Cluster is what the user asked for.
type Cluster struct {
	Name, Cloud, Region string
	Absent              bool
	Timeout             time.Duration

	Hosts            []Host
	Network          Network
	SecurityGroups   []SecurityGroup
	ServerGroups     map[string]string // key -> policy
	LoadBalancer     *LoadBalancer
	Slots            []Slot
	AddressLists     map[string][]string // the user's floating IPs, by the variable that lists them
	APIClients       []string            // IPv4 ranges that may reach the API
	AddressPairs     []string
	KubernetesRanges []Setting // of pods and Services
	ConfigDrive      bool
	Keys             Keys

	RemoveHosts, ReplaceHosts  []string
	DeleteServiceLoadBalancers bool

	SSHUser                      string
	UseAccessIP, CloudController bool
	CertificateNames             CertificateNames
	APIPort                      int // 0 if the input names none
	InventoryFile                string
	InventoryOnly                bool

	Warnings []string
}

// Network is where the hosts live. Empty fields are left to the cloud.
type Network struct {
	Name, CIDR, DNSDomain  string
	External, Pool, Router string
	Existing               bool
	MTU                    int
	Nameservers            []string // nil leaves them alone
	PortSecurity           *bool    // what to send
	Unfiltered             bool     // the user wants no security groups
}

// DefaultCIDR is the range of a new subnet.
const DefaultCIDR = "10.0.0.0/24"

// Everyone is the range that holds the whole internet.
const Everyone = "0.0.0.0/0"

// LoadBalancer is the one in front of the API.
type LoadBalancer struct {
	VIP, Provider, Flavor, Zone string
	ListenerPort, ServerPort    int
	IdleSeconds, ConnectSeconds int
	Monitor                     Monitor
}

// Monitor is how the load balancer checks masters.
type Monitor struct {
	Kind                     string
	Delay, Timeout, Up, Down int
}

// LoadBalancerName is the name that the API's load balancer has, or would have.
func (c *Cluster) LoadBalancerName() string { return c.Name + "-api-loadbalancer" }

// Load turns a document into a cluster, or returns everything that is wrong with it.
// With nameOnly, the run reads or removes what is there, so the description need not be complete.
// Overrides come from the command line, in the module's spelling.
func Load(document Document, nameOnly bool, overrides ...Document) (*Cluster, error) {
	in, err := decode(document, overrides)
	in.Absent = in.state == "absent"
	in.Timeout = time.Duration(in.timeoutSeconds) * time.Second
	problems := []error{err}
	portProblem := in.settleAPIPort()
	if !nameOnly && !in.Absent && !in.InventoryOnly {
		problems = append(problems, portProblem)
		problems = append(problems, in.describe()...)
	}
	if in.Absent && len(in.RemoveHosts)+len(in.ReplaceHosts) > 0 {
		problems = append(problems, errors.New("remove_hosts and replace_hosts pick single hosts, but a destroy (state: absent) deletes the whole cluster; leave one of them out"))
	}
	if in.Absent && in.InventoryOnly {
		problems = append(problems, errors.New("inventory_only changes nothing, so it cannot go with state: absent"))
	}
	in.listAddresses()
	if err := flatten(errors.Join(problems...)); err != nil {
		return nil, err
	}
	return &in.Cluster, nil
}

// flatten turns a tree of joined errors into one list.
func flatten(err error) error {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return err
	}
	var all *multierror.Error
	for _, each := range joined.Unwrap() {
		all = multierror.Append(all, flatten(each))
	}
	return all.ErrorOrNil()
}

func (in *input) warn(format string, args ...any) {
	in.Warnings = append(in.Warnings, fmt.Sprintf(format, args...))
}

// describe works out the resources that the variables ask for.
func (in *input) describe() []error {
	in.describeNetwork()
	if in.loadBalancerEnabled {
		in.LoadBalancer = &in.loadBalancer
	}
	problems := in.describeHosts()
	problems = append(problems, in.describeSlots()...)
	problems = append(problems, in.describeFirewall()...)
	in.Keys = readKeys(in.publicKeyPath, in.teamKeys)
	for i, value := range in.unnecessary {
		if value != nil {
			in.warn("%s is unnecessary with Berth; remove it", unnecessaryOptions[i])
		}
	}
	return append(problems, in.contradictions()...)
}

func (in *input) describeNetwork() {
	n := &in.Network
	n.Existing = n.Existing || !in.useNeutron
	n.Unfiltered = n.PortSecurity != nil && !*n.PortSecurity
	if in.forceNullPortSecurity {
		n.PortSecurity = nil
	}
	if n.DNSDomain != "" { // Neutron stores it in this form
		n.DNSDomain = strings.ToLower(strings.TrimSuffix(n.DNSDomain, ".")) + "."
	}
	if n.Existing && (n.Router != "" || len(n.Nameservers) > 0 || n.MTU != 0 || n.DNSDomain != "") {
		in.warn("an existing network is used as it is, so router_id, dns_nameservers, network_mtu and network_dns_domain have no effect")
	}
	n.Nameservers = unique(n.Nameservers)
	in.AddressPairs = unique(in.AddressPairs)
	in.KubernetesRanges = []Setting{setting("kube_pods_subnet", in.podRange), setting("kube_service_addresses", in.serviceRange)}
}

func (in *input) contradictions() (problems []error) {
	refuse := func(when bool, format string, args ...any) {
		if when {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	n, lb := in.Network, in.loadBalancer
	refuse(in.glusterHosts > 0, "number_of_gfs_nodes_no_floating_ip is %d, but kubespray has dropped GlusterFS; set it to 0", in.glusterHosts)
	refuse(n.Existing && n.Name == "", "use_existing_network (or use_neutron: 0) needs network_name")
	if subnet, err := netip.ParsePrefix(cmp.Or(n.CIDR, DefaultCIDR)); err == nil && !n.Existing {
		refuse(subnet.Bits() > 29 || subnet.Bits() < 8, "subnet_cidr is %s; use a range from /8 to /29", subnet)
	}
	refuse(len(n.Nameservers) > 5, "dns_nameservers has %d entries, and Neutron takes 5", len(n.Nameservers))
	refuse(len(in.AddressPairs) > 5, "k8s_allowed_address_pairs has %d entries; at most 5 are supported", len(in.AddressPairs))
	for _, pair := range in.AddressPairs {
		refuse(strings.HasSuffix(pair, "/0"), "k8s_allowed_address_pairs has %s, which would let everyone past the security groups; list the pod and service ranges", pair)
	}
	refuse(in.loadBalancerPrivate && in.loadBalancerIP != "", "k8s_master_loadbalancer_public_ip is %s, but k8s_master_loadbalancer_private is true; remove one", in.loadBalancerIP)
	refuse(lb.Monitor.Timeout > lb.Monitor.Delay && lb.Monitor.Delay > 0,
		"k8s_master_loadbalancer_monitor_timeout is %d; it must not exceed k8s_master_loadbalancer_monitor_delay, %d", lb.Monitor.Timeout, lb.Monitor.Delay)
	for _, name := range in.RemoveHosts {
		described := in.loadBalancerEnabled && name == in.LoadBalancerName() || slices.ContainsFunc(in.Hosts, func(h Host) bool { return h.Name == name })
		refuse(described, "remove_hosts names %s, which the input still describes; lower the count or remove its entry first", name)
	}
	for _, name := range in.ReplaceHosts {
		described := slices.ContainsFunc(in.Hosts, func(h Host) bool { return h.Name == name })
		refuse(!described, "replace_hosts names %s, which is not a host that the input describes; see berth status", name)
	}
	return problems
}

// unique drops repeats, and keeps the order and the difference between nil and empty.
func unique[T comparable](items []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}
