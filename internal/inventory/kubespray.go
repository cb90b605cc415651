package inventory

import (
	"cmp"
	"fmt"
	"slices"

	"berth/internal/cloud"
	"berth/internal/slice"
	"berth/internal/spec"
)

const certificateNames = "supplementary_addresses_in_ssl_keys"

// inventory gives values that the user may override as group variables, and facts as host variables.
func (c *Cluster) inventory(want *spec.Cluster, now *cloud.Snapshot) *Inventory {
	inv := &Inventory{cluster: want.Name}
	jump := c.jumpHost()
	own := want.CertificateNames
	if want.InventoryOnly && !own.Given {
		own = now.Settings().CertificateNames
	}
	names := c.certificateNames(own.Names)
	groups := []string{spec.ControlPlane, spec.Etcd, spec.Workers, spec.Kubernetes}
	for _, h := range c.Hosts {
		vars := h.variables(jump)
		if h.in(spec.ControlPlane) && own.Given { // only a host variable outranks the user's group_vars
			vars = append(vars, certificateVariables(names, own)...)
		}
		inv.hosts = append(inv.hosts, entry{h.Name, vars})
		for _, name := range h.Groups {
			if !slices.Contains(groups, name) {
				groups = append(groups, name)
			}
		}
	}
	for _, name := range groups {
		hosts := c.in(name)
		if name == spec.Etcd { // members in the order in which they joined, so that the first is never blank
			slices.SortStableFunc(hosts, func(a, b Host) int { return cmp.Compare(a.record.Etcd, b.record.Etcd) })
			hosts = slice.PreferFirst(hosts, func(h Host) bool { return !slices.Contains(want.RemoveHosts, h.Name) })
		}
		g := group{name: name, hosts: slice.Map(hosts, func(h Host) string { return h.Name })}
		if name == spec.ControlPlane && !own.Given && len(names) > 0 {
			g.vars = mapping{{certificateNames, names}}
		}
		inv.groups = append(inv.groups, g)
	}
	if lb := c.LoadBalancer; lb != nil && lb.Port != 0 {
		// Hosts use the VIP, so they never depend on hairpin NAT. The kubeconfig gets the public address.
		if !now.KeepsEndpoint() {
			inv.vars = mapping{
				{"loadbalancer_apiserver", mapping{{"address", *cmp.Or(lb.FloatingIP, &lb.VIP)}, {"port", lb.Port}}},
				{"apiserver_loadbalancer_domain_name", lb.VIP},
			}
		}
	}
	if port := apiPort(want, now); port != spec.DefaultAPIPort {
		inv.vars = append(inv.vars, entry{"kube_apiserver_port", port})
	}
	if master := slice.Find(c.Hosts, func(h Host) bool { return h.record.CloudController }); master != nil {
		inv.vars = append(inv.vars, c.controllerVariables(master.port, now)...)
	}
	return inv
}

// apiPort is the port that the load balancer sends to, or else the one that the input names.
func apiPort(want *spec.Cluster, now *cloud.Snapshot) int {
	if members := now.Parts.Members; len(members) > 0 {
		return members[0].Port
	}
	if want.InventoryOnly {
		return cmp.Or(want.APIPort, now.Settings().APIPort, spec.DefaultAPIPort)
	}
	return cmp.Or(want.APIPort, spec.DefaultAPIPort)
}

// jumpHost is the bastion, or else a host with a public address, or nil.
func (c *Cluster) jumpHost() *Host {
	hosts := slice.PreferFirst(c.Hosts, func(h Host) bool { return h.in(spec.Bastions) })
	return slice.Find(hosts, func(h Host) bool { return h.FloatingIP != nil })
}

func (h Host) variables(jump *Host) mapping {
	// A public address is of no use if the firewall lets SSH in only at the bastion.
	jumps := jump != nil && (h.FloatingIP == nil || !h.admitsSSH && jump.admitsSSH)
	address := h.IP
	if h.FloatingIP != nil && !jumps {
		address = *h.FloatingIP
	}
	vars := mapping{{"ansible_host", address}, {"ansible_user", h.record.SSHUser}, {"ip", h.IP}}
	if h.record.AccessIP && h.FloatingIP != nil {
		vars = append(vars, entry{"access_ip", *h.FloatingIP})
	}
	if h.record.Etcd > 0 {
		vars = append(vars, entry{"etcd_member_name", fmt.Sprintf("etcd%d", h.record.Etcd)})
	}
	if jumps {
		vars = append(vars, entry{"berth_jump_host", jump.Name}, entry{"ansible_ssh_common_args", proxyCommand(*jump)})
	}
	return vars
}

// A template is the only text in an inventory that Ansible is meant to evaluate.
type template string

// proxyCommand checks no host key, as kubespray does not: addresses pass from one new server to the next.
// It hands on the private key, in whichever of three places the user has named it.
func proxyCommand(jump Host) template {
	const (
		ssh = `ssh -q -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -W %h:%p`
		key = `ansible_ssh_private_key_file | default(ansible_private_key_file) | ` +
			`default(query('ansible.builtin.config', 'private_key_file', plugin_type='connection', plugin_name='ssh') | first)`
	)
	return template(fmt.Sprintf(`-o ProxyCommand={{ ((['%s'] + [%s] | select | map('quote') | list) | join(' -i ') ~ ' %s@%s') | quote }}`,
		ssh, key, jump.record.SSHUser, *jump.FloatingIP))
}

func (c *Cluster) certificateNames(own []string) (names []string) {
	addresses := slice.Map(c.in(spec.ControlPlane), func(h Host) *string { return h.FloatingIP })
	if lb := c.LoadBalancer; lb != nil {
		addresses = append(addresses, lb.FloatingIP, &lb.VIP)
	}
	names = slices.Clone(own)
	for _, address := range addresses {
		if address != nil && !slices.Contains(names, *address) {
			names = append(names, *address)
		}
	}
	return names
}

// certificateVariables hand the user's templates on as they are, for each master to evaluate.
func certificateVariables(names []string, own spec.CertificateNames) mapping {
	items := slice.Map(names, func(name string) any { return name })
	for _, text := range own.Templates {
		items = append(items, template(text))
	}
	if own.ListTemplate == "" {
		return mapping{{certificateNames, items}}
	}
	return mapping{
		{"berth_certificate_names", append(items, template(own.ListTemplate))},
		{certificateNames, template("{{ berth_certificate_names | flatten }}")},
	}
}
