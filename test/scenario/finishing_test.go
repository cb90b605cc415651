package scenario

// A step waits only for what it needs, and what can be known to fail is said first.

import (
	"net/http"
	"testing"

	. "berth/test/harness"
)

func TestAddressThatCannotBeReleasedHoldsNothingElseUp(t *testing.T) {
	e := anyCloud(t)
	e.Run(balanced()).Changes()
	e.Always(Match("DELETE .*/floatingips/"), Answer(http.StatusForbidden))
	e.Run(Absent()).Fails("floating IP", "403")
	e.WantCensus(Census{"floating_ips": 2})
	e.Heal()
	destroy(t, e, nil)
}

func TestNewHostWaitsOnlyForTheRulesOfItsOwnGroups(t *testing.T) {
	e := simulated(t)
	e.Run(withWorkers(1, "number_of_bastions", 1)).Changes()
	e.Always(Match("POST .*/security-group-rules"), Answer(http.StatusForbidden))
	e.Run(withWorkers(2, "number_of_bastions", 1, "bastion_allowed_ports", []Object{opening("tcp", 443, 443, office)})).Fails("demo-bastion")
	has(t, e.Named(Servers, worker2), Object{"status": "ACTIVE"})
}

func TestExistingNetworkMayAlsoHaveASLAACSubnet(t *testing.T) {
	e := anyCloud(t)
	subnet := e.AddNetwork("theirs", "10.5.0.0/24")
	e.AddRouter("theirs", subnet)
	e.AddSLAACSubnet(subnet, "fd00:5::/64")
	before := e.Picture()
	built := converge(t, e, Cluster("use_existing_network", true, "network_name", "theirs", "number_of_k8s_masters", 3))
	contains(t, "the address", built.Host(master2).Str("ip"), "10.5.0.")
	e.Run(Absent()).Changes()
	e.WantPicture(before)
}

func TestWhatOnlyANetworksOwnerMaySetIsNotTried(t *testing.T) {
	e := anyCloud(t)
	const master = "demo-k8s-master-nf-1"
	subnet := e.AddSharedNetwork("shared-"+e.ProjectID, "10.6.0.0/24")
	in := withWorkers(1, "use_existing_network", true, "network_name", subnet["network_id"], "number_of_k8s_masters_no_floating_ip", 1)
	e.Run(in.With("k8s_allowed_address_pairs", "10.233.0.0/18")).Refuses("k8s_allowed_address_pairs", "another project's")
	e.Run(in.With("port_security_enabled", false)).Refuses("port_security_enabled", "another project's")
	built := converge(t, e, in)
	e.Run(in.With("k8s_allowed_address_pairs", "10.233.0.0/18")).Refuses("k8s_allowed_address_pairs")

	e.Delete(Ports, e.Named(Ports, worker1).ID())
	converge(t, e, in).Warns(worker1, "gets another")
	e.Delete(Ports, e.Named(Ports, master).ID())
	e.Run(in).Refuses(master, "network's owner", marker)
	e.Admin.Create(Ports, Object{
		"project_id": e.ProjectID, "name": master, "description": marker, "network_id": subnet["network_id"],
		"fixed_ips": []Object{{"ip_address": built.Host(master)["ip"]}},
	})
	has(t, converge(t, e, in).Host(master), built.Host(master))
}

func TestSubnetThatCannotWorkIsRefused(t *testing.T) {
	e := simulated(t)
	e.Run(Cluster("subnet_cidr", "10.233.1.0/24")).Refuses("10.233.1.0/24", "kube_service_addresses")
	e.Run(Cluster("kube_pods_subnet", "10.0.0.0/16")).Refuses("10.0.0.0/24", "kube_pods_subnet")
	e.Run(Cluster("subnet_cidr", "10.233.1.0/24", "kube_service_addresses", "10.96.0.0/12", "_ansible_check_mode", true)).Changes()

	e.AddRouter("theirs", e.AddNetworkWithoutDHCP("static", "10.5.0.0/24"), e.AddNetwork("pods", "10.233.64.0/24"))
	in := Cluster("use_existing_network", true, "network_name", "static")
	e.Run(in.With("network_name", "pods")).Refuses("kube_pods_subnet")
	e.Run(in).Refuses("DHCP", "config_drive")
	converge(t, e, in.With("config_drive", true))
}

func TestLockedServerStopsOnlyARunThatWouldChangeIt(t *testing.T) {
	e := anyCloud(t)
	locked := e.Run(withWorkers(1)).Changes().Host(worker1).ID()
	unlock := "openstack server unlock " + locked
	e.Act(locked, "lock")
	converge(t, e, withWorkers(1, "k8s_allowed_remote_ips", "192.0.2.0/25"))
	e.Run(withWorkers(1, "supplementary_node_groups", "ingress")).Refuses("metadata", unlock)
	e.Run(Cluster("remove_hosts", worker1)).Refuses(unlock)
	e.Run(Absent()).Refuses(unlock)
	e.Act(locked, "unlock")
	destroy(t, e, nil)
}
