package scenario

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	. "berth/test/harness"
)

// A terraform lays out the cluster named demo as kubespray's Terraform does: with its names and metadata, and no marker.
type terraform struct {
	*Env
	subnet Object
	groups map[string]string // IDs by name
	hints  Object            // for Nova's scheduler
	volume int               // the size of root volumes
}

// newTerraform builds all that comes before the hosts. It makes a router unless it is given one.
func newTerraform(e *Env, router Object) *terraform {
	tf := &terraform{Env: e, groups: map[string]string{}}
	network := e.Create(Networks, Object{"name": "internal"})
	tf.subnet = e.Create(Subnets, Object{"name": "demo-internal-network", "network_id": network.ID(), "cidr": "10.0.0.0/24", "ip_version": 4})
	if router == nil {
		router = e.AddRouter("demo-router")
	}
	e.Must(http.MethodPut, Routers.Path+"/"+router.ID()+"/add_router_interface", Object{"subnet_id": tf.subnet.ID()})

	key, _ := os.ReadFile(filepath.Join(e.Home, ".ssh/id_ed25519.pub"))
	e.Create(Keypairs, Object{"name": "kubernetes-demo", "public_key": string(key)})
	tf.addGroup("demo-k8s", "Kubernetes", 22, 22, office)
	tf.addGroup("demo-k8s-master", "Kubernetes Master", 6443, 6443, "0.0.0.0/0")
	tf.addGroup("demo-k8s-worker", "Kubernetes worker nodes", 30000, 32767, "0.0.0.0/0")
	tf.addGroup("demo-bastion", "Bastion Server", 22, 22, "0.0.0.0/0") // even with no bastion
	for _, family := range list("IPv4", "IPv6") {
		e.Create(Rules, Object{"security_group_id": tf.groups["demo-k8s"], "direction": "ingress", "ethertype": family, "remote_group_id": tf.groups["demo-k8s"]})
	}
	for family, everyone := range map[string]string{"IPv4": "0.0.0.0/0", "IPv6": "::/0"} {
		e.Create(Rules, Object{"security_group_id": tf.groups["demo-k8s"], "direction": "egress", "ethertype": family, "remote_ip_prefix": everyone})
	}
	return tf
}

func (tf *terraform) addGroup(name, description string, from, to int, remote string) {
	group := tf.Create(SecurityGroups, Object{"name": name, "description": "demo - " + description})
	for _, usual := range group.Objs("security_group_rules") {
		tf.Delete(Rules, usual.ID())
	}
	rule := opening("tcp", from, to, remote)
	rule["security_group_id"], rule["direction"] = group.ID(), "ingress"
	tf.Create(Rules, rule)
	tf.groups[name] = group.ID()
}

func (tf *terraform) addMaster(name, address string) {
	attach(tf.Env, address, tf.addHost(name, "demo-k8s-master", "etcd,kube_control_plane,,k8s_cluster"))
}

func (tf *terraform) addWorker(name string) {
	tf.addHost(name, "demo-k8s-worker", "kube_node,k8s_cluster,no_floating,")
}

// addHost returns the host's port, and does not wait for its server.
func (tf *terraform) addHost(name, securityGroup, inventoryGroups string) Object {
	port := tf.Create(Ports, Object{
		"name": name, "network_id": tf.subnet["network_id"], "fixed_ips": []Object{{"subnet_id": tf.subnet.ID()}},
		"security_groups": slices.Compact(list(tf.groups["demo-k8s"], tf.groups[securityGroup])),
	})
	request := Object{"server": Object{
		"name": name, "flavorRef": "1", "imageRef": tf.Named(Images, "debian-12").ID(), "key_name": "kubernetes-demo",
		"availability_zone": "nova", "networks": []Object{{"port": port.ID()}},
		"metadata": Object{"kubespray_groups": inventoryGroups, "ssh_user": "ubuntu", "use_access_ip": "1", "depends_on": " a router "},
	}}
	if server := request.Obj("server"); tf.volume > 0 {
		server["block_device_mapping_v2"] = []Object{{
			"uuid": server["imageRef"], "source_type": "image", "destination_type": "volume", "volume_size": tf.volume, "boot_index": 0, "delete_on_termination": true,
		}}
		delete(server, "imageRef")
	}
	if tf.hints != nil {
		request["os:scheduler_hints"] = tf.hints
	}
	tf.Must(http.MethodPost, Servers.Path, request)
	return port
}

// addLoadBalancer leaves the pool empty, as Terraform does when the masters' addresses are supplied.
func (tf *terraform) addLoadBalancer() {
	api := tf.Create(LoadBalancers, Object{"name": balancer, "vip_subnet_id": tf.subnet.ID()})
	listener := tf.Create(Listeners, Object{"name": "api-listener", "loadbalancer_id": api.ID(), "protocol": "TCP", "protocol_port": 6443})
	pool := tf.Create(Pools, Object{"name": "api-pool", "listener_id": listener.ID(), "protocol": "TCP", "lb_algorithm": "ROUND_ROBIN"})
	tf.Create(Monitors, Object{"name": "Api Monitor", "pool_id": pool.ID(), "type": "TCP", "delay": 10, "timeout": 5, "max_retries": 5})
	tf.Create(FloatingIPs, Object{"floating_network_id": tf.PublicNetwork(), "port_id": api["vip_port_id"]})
}

// convert waits for the servers, and returns the path of group_vars made from a cluster.tfvars with these lines.
// Counts that they do not set are 0.
func (tf *terraform) convert(lines ...string) string {
	tf.Settle()
	text := fmt.Sprintf(`cluster_name = "demo"
public_key_path = "~/.ssh/id_ed25519.pub"
image = "debian-12"
flavor_k8s_master = "1"
flavor_k8s_node = "1"
external_net = %q
floatingip_pool = "public"
k8s_allowed_remote_ips = [%q]
%s
`, tf.PublicNetwork(), office, strings.Join(lines, "\n"))
	for _, kind := range strings.Fields(`bastions etcd k8s_masters k8s_masters_no_etcd k8s_masters_no_floating_ip
		k8s_masters_no_floating_ip_no_etcd k8s_nodes k8s_nodes_no_floating_ip`) {
		if !strings.Contains(text, "number_of_"+kind+" =") {
			text += "number_of_" + kind + " = 0\n"
		}
	}
	return tf.WriteFile("berth.yml", tf.Command("convert", tf.WriteFile("cluster.tfvars", text)).Succeeds().Stdout)
}
