package tfvars

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

var (
	masterCounts = []string{
		"number_of_k8s_masters", "number_of_k8s_masters_no_etcd",
		"number_of_k8s_masters_no_floating_ip", "number_of_k8s_masters_no_floating_ip_no_etcd",
	}
	publicMasterCounts = masterCounts[:2]
	nodeCounts         = []string{"number_of_k8s_nodes", "number_of_k8s_nodes_no_floating_ip"}
)

// keepMeaning makes up for each way in which Berth reads the same variables differently.
func (c *conversion) keepMeaning() {
	c.addDefaults()
	c.countsBeatMap("k8s_masters", masterCounts)
	c.countsBeatMap("k8s_nodes", nodeCounts)
	c.chooseImages()
	c.chooseNetwork()
	c.placeAddresses()
	c.openFirewall()
}

func (c *conversion) has(name string) bool { return c.values[name] != nil }

func (c *conversion) isDefault(name string) bool {
	return c.has(name) && !slices.Contains(c.given, name)
}

func (c *conversion) sum(names ...string) (total int) {
	for _, name := range names {
		n, _ := c.values[name].(int)
		total += n
	}
	return total
}

func (c *conversion) items(name string) list {
	items, _ := c.values[name].(list)
	return items
}

func (c *conversion) hosts(name string) object {
	hosts, _ := c.values[name].(object)
	return hosts
}

// leaveOut drops variables that had no effect on Terraform and would have one on Berth.
func (c *conversion) leaveOut(reason string, names ...string) {
	for _, name := range names {
		if c.has(name) {
			c.warn("%s is left out: %s", name, reason)
			delete(c.values, name)
		}
	}
}

// dropDefaults drops the defaults of things that this cluster does not have.
func (c *conversion) dropDefaults(names ...string) {
	for _, name := range names {
		if c.isDefault(name) {
			delete(c.values, name)
		}
	}
}

func (c *conversion) addDefaults() {
	var counts []string
	for _, v := range variables {
		switch {
		case v.fallback == nil || c.has(v.name):
		case slices.Contains(c.given, v.name):
			c.warn("%s is null or empty, so it is left out and Berth's default applies, not Terraform's", v.name)
		default:
			c.values[v.name] = v.fallback
			if strings.HasPrefix(v.name, "number_of_") {
				counts = append(counts, fmt.Sprintf("%s: %d", v.name, v.fallback))
			}
		}
	}
	if len(counts) > 0 {
		c.warn("Terraform's defaults add hosts that the file does not mention (%s)", strings.Join(counts, ", "))
	}
	if c.isDefault("cluster_name") {
		c.warn("cluster_name is not set, so the cluster has Terraform's default name, example; if you passed another with -var, set openstack_cluster_name to it")
	}
}

func (c *conversion) countsBeatMap(hostMap string, counts []string) {
	if len(c.hosts(hostMap)) == 0 {
		return
	}
	if i := slices.IndexFunc(counts, func(count string) bool { return c.sum(count) != 0 }); i >= 0 {
		c.leaveOut(fmt.Sprintf("Terraform ignored it because %s is %d, and Berth would build both", counts[i], c.sum(counts[i])), hostMap)
	} else if i := slices.IndexFunc(counts, func(count string) bool { return slices.Contains(c.quoted, count) }); i >= 0 {
		c.warn(`%s is kept, but Terraform built none of it, as it takes %s = "0" in quotes for not 0; remove it if you do not want those hosts`, hostMap, counts[i])
	}
}

// chooseImages leaves only the image variables that count, so that editing one later has an effect.
func (c *conversion) chooseImages() {
	if c.has("image_uuid") {
		c.leaveOut("image_uuid outranks it", "image", "image_master")
	}
	if c.has("image_master_uuid") {
		c.leaveOut("image_master_uuid outranks it", "image_master")
	}
}

func (c *conversion) chooseNetwork() {
	existing, neutron := c.values["use_existing_network"] == true, c.values["use_neutron"] != false
	switch {
	case existing && neutron:
		c.warn("use_existing_network without use_neutron = 0 also made Terraform create a network, subnet and router; " +
			"Berth uses the network that network_name names, which must be the only one of that name, and creates none")
	case !existing && !neutron:
		c.warn("use_neutron is 0, which Berth reads as use_existing_network; check that network_name names the hosts' network")
	}
	if existing || !neutron {
		c.leaveOut("Terraform applied it only to a network of its own", "subnet_cidr", "dns_nameservers", "network_dns_domain", "router_id")
	}
}

func (c *conversion) placeAddresses() {
	allocates := c.sum("number_of_k8s_nodes") > 0 ||
		c.sum(publicMasterCounts...) > len(c.items("k8s_master_fips")) ||
		c.sum("number_of_bastions") > len(c.items("bastion_fips")) ||
		c.values["k8s_master_loadbalancer_enabled"] == true && !c.has("k8s_master_loadbalancer_public_ip")
	for _, hostMap := range []string{"k8s_masters", "k8s_nodes"} {
		hosts := c.hosts(hostMap)
		for _, key := range slices.Sorted(maps.Keys(hosts)) {
			host, _ := hosts[key].(object)
			switch public, reserved := host["floating_ip"] == true, host["reserved_floating_ip"] != nil; {
			case public && !reserved:
				allocates = true
			case reserved && !public:
				c.warn("%s.reserved_floating_ip is left out: Terraform ignored it because floating_ip is not true", member(hostMap, key))
				delete(host, "reserved_floating_ip")
			}
		}
	}
	if !allocates { // Terraform never looked for the pool, so its default need not exist
		c.dropDefaults("floatingip_pool")
	}

	if len(c.items("k8s_master_fips")) > 0 {
		if len(c.hosts("k8s_masters")) > 0 {
			c.leaveOut("Terraform gave these addresses to no host of k8s_masters, and Berth would", "k8s_master_fips")
		} else if c.sum(publicMasterCounts[0]) > 0 && c.sum(publicMasterCounts[1]) > 0 {
			c.warn("Terraform gave the first k8s_master_fips to the masters both with and without etcd; Berth gives each master the next address")
		}
	}
	for _, kind := range [][2]string{{"number_of_k8s_masters_no_etcd", "master_root_volume_size_in_gb"}, {"number_of_k8s_nodes", "node_root_volume_size_in_gb"}} {
		if count, volume := kind[0], kind[1]; c.sum(count) > 0 && c.sum(volume) > 0 {
			c.warn("with %s, Terraform never attached the floating IPs of %s; Berth does, which makes those hosts public", volume, count)
		}
	}
}

// defaultOpenings says what each of Terraform's defaults lets everyone reach.
var defaultOpenings = [][2]string{
	{"bastion_allowed_remote_ips", "SSH on the bastion"},
	{"bastion_allowed_remote_ipv6_ips", "SSH on the bastion over IPv6"},
	{"master_allowed_remote_ips", "the Kubernetes API"},
	{"master_allowed_remote_ipv6_ips", "the Kubernetes API over IPv6"},
	{"master_allowed_ports_ipv6", "ICMPv6 on the masters"},
	{"worker_allowed_ports", "the NodePorts, 30000 to 32767,"},
	{"worker_allowed_ports_ipv6", "the NodePorts and ICMPv6 over IPv6"},
}

func (c *conversion) openFirewall() {
	if c.sum("number_of_bastions") == 0 {
		c.dropDefaults("bastion_allowed_remote_ips", "bastion_allowed_remote_ipv6_ips")
	}
	if c.sum(nodeCounts...)+len(c.hosts("k8s_nodes")) == 0 {
		c.dropDefaults("worker_allowed_ports", "worker_allowed_ports_ipv6")
	}
	for _, opening := range defaultOpenings {
		if name, what := opening[0], opening[1]; c.isDefault(name) {
			c.warn("Terraform's default for %s opens %s to everyone; it is written out, so narrow or remove it", name, what)
		}
	}
	for _, role := range []string{"bastion", "master", "worker"} {
		c.openRules(role+"_allowed_ports", everyone4)
		c.openRules(role+"_allowed_ports_ipv6", everyone6)
	}
	if c.values["k8s_master_loadbalancer_enabled"] == true && !slices.Contains(c.items("master_allowed_remote_ips"), everyone4) {
		c.warn("Terraform's load balancer admitted everyone; Berth's admits only master_allowed_remote_ips and the cluster's own hosts")
	}
}

func (c *conversion) openRules(name, everyone string) {
	for i, item := range c.items(name) {
		if rule, _ := item.(object); rule["remote_ip_prefix"] == nil {
			rule["remote_ip_prefix"] = everyone
			c.warn("%s has no remote_ip_prefix, and Terraform's default opens it to everyone; %s is written out, so narrow it", index(name, i), everyone)
		}
	}
}
