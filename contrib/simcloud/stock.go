package simcloud

import "strconv"

type hypervisor struct{ name, zone string }

var hypervisors = []hypervisor{{"hv1", "nova"}, {"hv2", "nova"}, {"hv3", "nova"}, {"hv4", "az2"}}

// defaultQuotas are the lab's, under each service's own names.
var defaultQuotas = map[string]map[string]int{
	Network: {
		"network": 100, "subnet": 100, "port": 2000, "router": 10, "floatingip": 250,
		"security_group": 100, "security_group_rule": 2000,
	},
	Compute: {
		"instances": 1000, "cores": 4000, "ram": 8000000, "key_pairs": 100,
		"server_groups": 50, "server_group_members": 1000,
	},
	Volume:       {"volumes": 1000, "gigabytes": 100000},
	LoadBalancer: {"load_balancer": -1, "listener": -1, "pool": -1, "member": -1, "health_monitor": -1},
}

func (c *Cloud) stock() {
	admin := c.asAdmin()
	addNetwork := func(network Object, cidr string) {
		network = c.create(admin, c.networkKind(), network)
		c.create(admin, c.subnetKind(), Object{
			"name": network["name"], "network_id": network.ID(), "cidr": cidr, "ip_version": 4, "enable_dhcp": false,
		})
	}
	addNetwork(Object{"name": "public", "router:external": true}, "127.77.0.0/20")
	if c.profile.NoRouters {
		c.networks.rows[0]["router:external"] = false
		addNetwork(Object{"name": "provider", "shared": true}, "127.79.0.0/20")
	}
	for i, size := range []string{"tiny", "small", "medium", "large"} {
		n := i + 1
		c.flavors.add(Object{
			"id": strconv.Itoa(n), "name": "m1." + size, "vcpus": n, "ram": 2048 * n, "disk": 10 * n, "swap": "", "rxtx_factor": 1.0,
			"OS-FLV-EXT-DATA:ephemeral": 0, "OS-FLV-DISABLED:disabled": false, "os-flavor-access:is_public": true,
		})
	}
	for _, name := range []string{"ubuntu-24.04", "debian-12"} {
		activate(c.addImage(c.admin, Object{"name": name, "visibility": "public"}))
	}
	for _, name := range []string{"Default", "ssd", "__DEFAULT__"} {
		c.volumeTypes.add(Object{"id": newID(), "name": name, "is_public": true, "description": nil, "extra_specs": Object{}})
	}
}
