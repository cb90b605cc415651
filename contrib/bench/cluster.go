package main

import (
	"crypto/ed25519"
	"fmt"
	"os"

	"golang.org/x/crypto/ssh"
)

const (
	clusterName = "bench"
	masters     = 3
	fixedHosts  = masters + 1 // and the bastion
	flavor      = "2"

	plain        = "plain"
	supplied     = "supplied"
	volumes      = "volumes"
	antiAffinity = "anti-affinity"
)

// variables are a contender's input. Berth takes Terraform's names, so all get the same ones.
type variables map[string]any

// cluster is a bastion, three masters, some workers and the API load balancer.
type cluster struct {
	variant     string
	workers     int
	externalNet string
	keyFile     string
	addresses   []string // the supplied ones: the masters', the bastion's, the load balancer's
}

// variants each change one thing about the plain cluster.
var variants = map[string]func(cluster, variables){
	plain: func(cluster, variables) {},
	supplied: func(c cluster, v variables) {
		v["number_of_k8s_masters_no_floating_ip"] = 0
		v["number_of_k8s_masters"] = masters
		v["k8s_master_fips"] = c.addresses[:masters]
		v["bastion_fips"] = c.addresses[masters:fixedHosts]
		v["k8s_master_loadbalancer_public_ip"] = c.addresses[fixedHosts]
	},
	volumes: func(_ cluster, v variables) {
		for _, kind := range []string{"bastion", "master", "node"} {
			v[kind+"_root_volume_size_in_gb"] = 10
		}
	},
	"maps": func(c cluster, v variables) {
		v["number_of_k8s_masters_no_floating_ip"] = 0
		v["number_of_k8s_nodes_no_floating_ip"] = 0
		v["k8s_masters"] = hostMap("master", masters, variables{"az": "nova", "flavor": flavor, "floating_ip": false, "etcd": true})
		v["k8s_nodes"] = hostMap("worker", c.workers, variables{"az": "nova", "flavor": flavor, "floating_ip": false})
	},
	antiAffinity: func(_ cluster, v variables) {
		v["master_server_group_policy"] = "anti-affinity"
		v["node_server_group_policy"] = "soft-anti-affinity" // the zone has only three hypervisors
	},
}

// variables spells out whatever the contenders' defaults disagree on, so that they build the same cluster.
// The masters have no floating IP because Terraform puts no other kind in the pool.
func (c cluster) variables() variables {
	ping6 := portRange("ipv6-icmp", 0, 0, "::/0")
	v := variables{
		"cluster_name":    clusterName,
		"public_key_path": c.keyFile,
		"image":           "ubuntu-24.04",
		"network_name":    "bench-network",
		"subnet_cidr":     "10.0.0.0/20",
		"external_net":    c.externalNet,
		"floatingip_pool": "public",
		"az_list":         []string{"nova"},
		"az_list_node":    []string{"nova"},

		"flavor_bastion":    flavor,
		"flavor_k8s_master": flavor,
		"flavor_k8s_node":   flavor,

		"number_of_bastions":                           1,
		"number_of_etcd":                               0,
		"number_of_k8s_masters":                        0,
		"number_of_k8s_masters_no_etcd":                0,
		"number_of_k8s_masters_no_floating_ip":         masters,
		"number_of_k8s_masters_no_floating_ip_no_etcd": 0,
		"number_of_k8s_nodes":                          0,
		"number_of_k8s_nodes_no_floating_ip":           c.workers,
		"k8s_master_loadbalancer_enabled":              true,

		"bastion_allowed_remote_ips":      []string{"0.0.0.0/0"},
		"bastion_allowed_remote_ipv6_ips": []string{"::/0"},
		"master_allowed_remote_ips":       []string{"0.0.0.0/0"},
		"master_allowed_remote_ipv6_ips":  []string{"::/0"},
		"master_allowed_ports_ipv6":       []variables{ping6},
		"worker_allowed_ports":            []variables{portRange("tcp", 30000, 32767, "0.0.0.0/0")},
		"worker_allowed_ports_ipv6":       []variables{portRange("tcp", 30000, 32767, "::/0"), ping6},
	}
	variants[c.variant](c, v)
	return v
}

func portRange(protocol string, first, last int, from string) variables {
	return variables{"protocol": protocol, "port_range_min": first, "port_range_max": last, "remote_ip_prefix": from}
}

func hostMap(prefix string, count int, host variables) variables {
	hosts := variables{}
	for i := range count {
		hosts[fmt.Sprintf("%s-%d", prefix, i+1)] = host
	}
	return hosts
}

// writePublicKey writes a key that opens nothing: its private half is thrown away.
func writePublicKey(file string) error {
	public, _, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	key, err := ssh.NewPublicKey(public)
	if err != nil {
		return err
	}
	return os.WriteFile(file, ssh.MarshalAuthorizedKey(key), 0o600)
}
