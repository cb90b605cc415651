package spec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/maruel/natural"
)

// Kubespray's inventory groups.
const (
	ControlPlane = "kube_control_plane"
	Workers      = "kube_node"
	Kubernetes   = "k8s_cluster"
	Etcd         = "etcd"
	Bastions     = "bastion"
	NoFloating   = "no_floating"
)

// A Setting is a value with the variable that it came from, for messages.
type Setting struct {
	Variable, Value string
	IfOffered       bool // a default, to be dropped on a cloud that lacks it
}

func (s Setting) String() string { return fmt.Sprintf("%s is %q", s.Variable, s.Value) }

// first returns the first setting with a value, or else the last.
func first(settings ...Setting) Setting {
	for _, s := range settings {
		if s.Value != "" {
			return s
		}
	}
	return settings[len(settings)-1]
}

func setting(variable, value string) Setting { return Setting{Variable: variable, Value: value} }

// A Host is one server with its port.
type Host struct {
	Name                                             string
	Groups                                           []string // in the inventory; etcd means that it may be a member
	SecurityGroups                                   []string
	Image, Flavor, Zone, VolumeType, Network, Subnet Setting
	VolumeSize                                       int
	ServerGroup                                      string // a key of Cluster.ServerGroups
	UserData                                         string

	addressList string  // the variable that lists its floating IP, if it has one
	reservedIP  Setting // or its own entry
}

// In tells whether the host belongs to an inventory group.
func (h Host) In(group string) bool { return slices.Contains(h.Groups, group) }

// A role is the template of its hosts.
type role struct {
	Host
	zones []string
}

func (in *input) roles() (bastion, etcd, master, node role) {
	image := first(setting("image_uuid", in.imageUUID), setting("image", in.image))
	masterImage := first(setting("image_master_uuid", in.imageMasterUUID), setting("image_uuid", in.imageUUID), setting("image_master", in.imageMaster), image)
	build := func(key string, r roleInput, flavorVariable, addressList string, image Setting, groups ...string) role {
		h := Host{
			Groups: append(groups, r.groups...), SecurityGroups: in.securityGroupsOf(key), Image: image,
			Flavor: setting(flavorVariable, r.flavor), VolumeSize: r.volumeSize, UserData: in.userData, addressList: addressList,
		}
		if r.serverGroupPolicy != "" {
			h.ServerGroup, in.ServerGroups[key] = key, r.serverGroupPolicy
		}
		return role{Host: h}
	}
	bastion = build("bastion", in.bastion, "flavor_bastion", "bastion_fips", image, Bastions)
	etcd = build("etcd", in.etcd, "flavor_etcd", "", masterImage, Etcd)
	master = build("master", in.master, "flavor_k8s_master", MasterAddresses, masterImage, ControlPlane, Kubernetes)
	node = build("node", in.node, "flavor_k8s_node", "k8s_node_fips", image, Workers, Kubernetes)

	master.Zone, master.zones = Setting{"az_list", "nova", true}, in.master.zones
	node.Zone, node.zones = Setting{"az_list_node", "nova", true}, in.node.zones
	etcd.Zone, etcd.zones = master.Zone, master.zones
	master.VolumeType = first(setting("master_volume_type", in.master.volumeType), Setting{"master_volume_type", "Default", true})
	node.VolumeType = first(setting("node_volume_type", in.node.volumeType), Setting{"node_volume_type", "Default", true})
	return bastion, etcd, master, node
}

// host makes the role's nth host, counting from 0.
func (r role) host(name string, n int, floatingIP, etcd bool, extraGroups ...string) Host {
	h := r.Host
	h.Name, h.Groups = name, slices.Concat(h.Groups, extraGroups)
	if len(r.zones) > 0 {
		h.Zone = setting(h.Zone.Variable, r.zones[n%len(r.zones)])
	}
	if etcd {
		h.Groups = append([]string{Etcd}, h.Groups...)
	}
	if !floatingIP {
		h.Groups, h.addressList = append(h.Groups, NoFloating), ""
	}
	h.Groups = unique(h.Groups)
	return h
}

// describeHosts lists the hosts in the order of Terraform's inventory.
func (in *input) describeHosts() (problems []error) {
	in.ServerGroups = map[string]string{}
	bastion, etcd, master, node := in.roles()
	counted := func(r role, infix string, count int, floatingIP, etcd bool) {
		for n := range min(count, MaxHosts) {
			in.Hosts = append(in.Hosts, r.host(fmt.Sprintf("%s-%s-%d", in.Name, infix, n+1), n, floatingIP, etcd))
		}
	}
	mapped := func(r role, infix, variable string, entries map[string]hostInput) {
		for _, key := range slices.SortedFunc(maps.Keys(entries), NaturalOrder) {
			host, err := in.mappedHost(r, in.Name+"-"+infix+"-"+key, variable+"."+printable(key), entries[key])
			in.Hosts, problems = append(in.Hosts, host), append(problems, err)
		}
	}
	counted(bastion, "bastion", in.bastions, true, false)
	counted(etcd, "etcd", in.etcdHosts, false, true)
	counted(master, "k8s-master", in.countedMasters(), true, true)
	counted(master, "k8s-master-ne", in.mastersNoEtcd, true, false)
	counted(master, "k8s-master-nf", in.privateMasters, false, true)
	counted(master, "k8s-master-ne-nf", in.privateMastersNoEtcd, false, false)
	mapped(master, "k8s", "k8s_masters", in.masterMap)
	counted(node, "k8s-node", in.nodes, true, false)
	counted(node, "k8s-node-nf", in.privateNodes, false, false)
	mapped(node, "k8s-node", "k8s_nodes", in.nodeMap)

	for _, key := range slices.Sorted(maps.Keys(in.additionalServerGroups)) {
		in.ServerGroups["extra:"+key] = in.additionalServerGroups[key]
		if _, err := plainWord.read(key); err != nil || in.additionalServerGroups[key] == "" {
			problems = append(problems, fmt.Errorf("additional_server_groups.%s needs a policy, and a name of letters, digits, dashes and dots", printable(key)))
		}
	}
	if len(in.Hosts) > MaxHosts {
		in.Hosts = nil
		return []error{fmt.Errorf("the input describes more than %d hosts, which is the limit", MaxHosts)}
	}
	return append(problems, in.checkHosts()...)
}

// NaturalOrder puts node-2 before node-10.
func NaturalOrder(a, b string) int {
	switch {
	case natural.Less(a, b):
		return -1
	case natural.Less(b, a):
		return 1
	}
	return strings.Compare(a, b)
}

func (in *input) countedMasters() int {
	switch {
	case in.masters != nil:
		return *in.masters
	case in.mastersNoEtcd+in.privateMasters+in.privateMastersNoEtcd+len(in.masterMap) > 0:
		return 0
	}
	return max(len(in.master.floatingIPs), 1)
}

func (in *input) mappedHost(r role, name, variable string, entry hostInput) (Host, error) {
	h := r.host(name, 0, entry.floatingIP, entry.etcd != nil && *entry.etcd, entry.groups...)
	own := func(key, value string) Setting { return setting(variable+"."+key, value) }
	h.Zone = first(own("az", entry.zone), h.Zone)
	h.Flavor = first(own("flavor", entry.flavor), h.Flavor)
	h.Image = first(own("image_id", entry.image), h.Image)
	h.VolumeType = first(own("volume_type", entry.volumeType), h.VolumeType)
	h.Network = own("network_id", entry.network)
	h.Subnet = own("subnet_cidr", entry.subnet)
	h.reservedIP = own("reserved_floating_ip", entry.reservedIP)
	h.UserData = cmp.Or(entry.userData, h.UserData)
	if entry.volumeSize != nil {
		h.VolumeSize = *entry.volumeSize
	}

	var problems []error
	if !HostName.MatchString(name) && in.Name != "" {
		problems = append(problems, fmt.Errorf("%s makes the host name %.80q; Kubernetes needs at most 63 lower-case letters, digits, dashes and dots", variable, name))
	}
	if entry.reservedIP != "" && !entry.floatingIP {
		problems = append(problems, fmt.Errorf("%s, but floating_ip is not true; set it, or remove the address", h.reservedIP))
	}
	if entry.serverGroup != "" {
		h.ServerGroup = "extra:" + entry.serverGroup
		if _, ok := in.additionalServerGroups[entry.serverGroup]; !ok {
			problems = append(problems, fmt.Errorf("%s, which is not a key of additional_server_groups", own("server_group", entry.serverGroup)))
		}
	}
	if entry.cloudInit != nil {
		var err error
		h.UserData, err = entry.cloudInit.userData(h.UserData)
		problems = append(problems, within(variable+".cloudinit", err))
	}
	return h, errors.Join(problems...)
}

func (in *input) checkHosts() (problems []error) {
	seen := map[string]bool{}
	for _, h := range in.Hosts {
		if seen[h.Name] {
			problems = append(problems, fmt.Errorf("two hosts would be named %s; change the key in k8s_masters or k8s_nodes", h.Name))
		}
		seen[h.Name] = true
		if len(strings.Join(h.Groups, ",")) > 255 {
			problems = append(problems, fmt.Errorf("the groups of %s are longer than the 255 characters that Nova can store; shorten them", h.Name))
		}
		if h.In("all") || h.In("ungrouped") {
			problems = append(problems, fmt.Errorf("the groups of %s include all or ungrouped, which are Ansible's own; remove them", h.Name))
		}
	}
	if !in.has(ControlPlane) {
		problems = append(problems, errors.New("the input describes no master; set number_of_k8s_masters or k8s_masters"))
	} else if !in.has(Etcd) {
		problems = append(problems, errors.New("no host would run etcd; set number_of_etcd, or use masters with etcd"))
	}
	return problems
}

func (in *input) has(group string) bool {
	return slices.ContainsFunc(in.Hosts, func(h Host) bool { return h.In(group) })
}
