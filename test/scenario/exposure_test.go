package scenario

// Nothing is open to more people than the input says, and other people's rules stay.

import (
	"net/http"
	"testing"
	"time"

	"berth/contrib/simcloud"
	. "berth/test/harness"
)

func addRule(e *Env, group string, rule Object) Object {
	rule["security_group_id"], rule["direction"] = e.Named(SecurityGroups, group).ID(), "ingress"
	return e.Create(Rules, rule)
}

func TestNoHostIsPublicWithoutAFirewallUnlessTheInputSaysSo(t *testing.T) {
	e := vendor(t, simcloud.Profiles["no-port-security"])
	in := Cluster("number_of_k8s_masters_no_floating_ip", 1, "number_of_k8s_nodes", 2)
	e.Run(in).Fails("demo-k8s-node-1, demo-k8s-node-2", "port security")
	equal(t, "addresses and servers", len(e.List(FloatingIPs))+len(e.List(Servers)), 0)

	// From here on the network exists, and shows it before the first write.
	e.Run(in.With("number_of_k8s_nodes", 0, "number_of_bastions", 1)).Refuses(bastion1)
	in = in.With("k8s_allowed_remote_ips", everyone)
	e.Run(in).Refuses("set port_security_enabled to false")
	converge(t, e, in.With("port_security_enabled", false, "force_null_port_security", true))
}

func TestAutomaticPublicIPv6AddressNeedsAFirewallToo(t *testing.T) {
	e := vendor(t, simcloud.Profiles["no-port-security"])
	e.AddSLAACSubnet(e.AddNetwork("theirs", "10.5.0.0/24"), "2001:db8:5::/64")
	e.Run(Cluster("use_existing_network", true, "network_name", "theirs", "number_of_k8s_masters_no_floating_ip", 1)).Refuses("public address", "port security")
}

func TestRuleAddedByHandStaysAndIsReported(t *testing.T) {
	e := anyCloud(t)
	e.Run(Cluster()).Changes()
	metrics := addRule(e, "demo-k8s", opening("tcp", 9100, 9100, "198.51.100.0/24"))
	wantUntouched := e.Watch(Rules, metrics)
	e.Run(Cluster()).ChangesNothing().Warns("drift", "tcp 9100 from 198.51.100.0/24", metrics.ID())
	e.Run(Cluster("k8s_allowed_remote_ips", "192.0.2.0/25")).Changes()
	sameSet(t, "rules", rules(e, "demo-k8s", "ingress"), "IPv4 group", "IPv6 group", "tcp 22-22 192.0.2.0/25", "tcp 9100-9100 198.51.100.0/24")

	e.Update(SecurityGroups, e.Named(SecurityGroups, "demo-k8s").ID(), Object{"name": "old"})
	e.Run(Cluster()).Changes()
	sameSet(t, "groups after a renaming", groupsOf(e, master1), "demo-k8s", "demo-k8s-master")
	wantUntouched()
	destroy(t, e, nil)
}

func TestRuleAddedByHandToTerraformsGroupSurvivesAdoption(t *testing.T) {
	e := anyCloud(t)
	tf := newTerraform(e, nil)
	metrics := addRule(e, "demo-k8s-master", opening("tcp", 9100, 9100, office))
	takeOver(t, e, tf.oneMaster()).Warns("drift", metrics.ID())
	apply(e, tf.convert("number_of_k8s_masters = 1", `master_allowed_remote_ips = ["`+office+`"]`)).Changes()
	sameSet(t, "rules", rules(e, "demo-k8s-master", "ingress"), "tcp 6443-6443 "+office, "tcp 9100-9100 "+office,
		"tcp 6443-6443 ::/0", "ipv6-icmp ::/0") // Terraform's defaults
}

func TestRuleOfAnothersThatTheInputOnceMatchedStays(t *testing.T) {
	e := simulated(t)
	e.Run(Cluster()).Changes()
	metrics := addRule(e, "demo-k8s-master", opening("tcp", 9100, 9100, office))
	e.Run(Cluster("master_allowed_ports", []Object{opening("tcp", 9100, 9100, office)})).ChangesNothing()
	e.Run(Cluster()).ChangesNothing().Warns(metrics.ID())
}

func TestGroupThatOthersRulesDependOnOutlivesItsHosts(t *testing.T) {
	e := simulated(t)
	e.Run(withWorkers(1, "number_of_bastions", 1, "extra_sec_groups", true)).Changes()
	e.Create(SecurityGroups, Object{"name": "database"})
	wantUntouched := e.Watch(Rules,
		addRule(e, "demo-k8s-worker", opening("tcp", 443, 443, office)),
		addRule(e, "demo-k8s-master-custom", opening("tcp", 9100, 9100, office)),
		addRule(e, "database", Object{"remote_group_id": e.Named(SecurityGroups, "demo-bastion").ID()}))
	e.Run(Cluster("remove_hosts", list(worker1, bastion1))).Changes().
		Warns("drift", "demo-k8s-worker", "demo-k8s-master-custom").Warns("demo-bastion", "kept", "database")
	e.Run(Cluster()).ChangesNothing()
	wantUntouched()
	destroy(t, e, Census{"security_groups": 1})
}

func TestUsersOwnGroupKeepsItsRulesAndItsHosts(t *testing.T) {
	e := simulated(t)
	in := Cluster("extra_sec_groups", true)
	e.Run(in.With("number_of_bastions", 1)).Changes()
	rule := addRule(e, "demo-k8s-master-custom", Object{"remote_group_id": e.Named(SecurityGroups, "demo-bastion").ID()})
	wantUntouched := e.Watch(Rules, rule)
	e.Update(SecurityGroups, rule.Str("security_group_id"), Object{"name": "monitoring"})
	converge(t, e, in.With("remove_hosts", bastion1)).Warns("demo-bastion", "kept")
	has(t, e.Named(SecurityGroups, "demo-k8s-master-custom"), Object{"id": rule["security_group_id"]})
	wantUntouched()
}

func TestRuleAddedToAnUnfinishedGroupStays(t *testing.T) {
	e := simulated(t)
	e.Always(Match("POST .*/security-group-rules"), Answer(http.StatusForbidden))
	e.Run(Cluster()).Fails()
	e.Heal()
	e.Sim.Advance(time.Minute)
	metrics := addRule(e, "demo-k8s (unfinished)", opening("tcp", 9100, 9100, office))
	e.Run(Cluster()).Changes().Warns("drift", metrics.ID())
}

func TestPortKeepsItsFirewallForAsLongAsItIsPublic(t *testing.T) {
	e := simulated(t)
	worker := func(public bool) Input {
		return Cluster("number_of_k8s_masters_no_floating_ip", 1, "k8s_nodes", Object{"a": Object{"floating_ip": public}})
	}
	e.Run(worker(true)).Changes()
	e.Always(Match("(DELETE|PUT) .*/floatingips/"), Answer(http.StatusForbidden))
	e.Run(worker(false).With("port_security_enabled", false)).Fails("floating IP")
	has(t, e.Named(Ports, "demo-k8s-node-a"), Object{"port_security_enabled": true})
}

func TestNetworksDefaultTakesNoHostsFirewallAway(t *testing.T) {
	e := simulated(t)
	e.Run(Cluster()).Changes()
	e.Update(Networks, e.One(Networks).ID(), Object{"port_security_enabled": false})
	converge(t, e, withWorkers(1, "k8s_allowed_remote_ips", "192.0.2.0/25"))
	sameSet(t, "rules", rules(e, "demo-k8s", "ingress"), "IPv4 group", "IPv6 group", "tcp 22-22 192.0.2.0/25")
	sameSet(t, "the new worker's groups", groupsOf(e, worker1), "demo-k8s", "demo-k8s-worker")
}

func TestOtherProjectsOnASharedNetworkAreStrangers(t *testing.T) {
	e := anyCloud(t)
	const shared = "10.6.0.0/24"
	subnet := e.AddSharedNetwork("shared-"+e.ProjectID, shared)
	in := withWorkers(1, "use_existing_network", true, "network_name", subnet["network_id"], "number_of_k8s_masters_no_floating_ip", 1,
		"master_allowed_ports", []Object{{"port_range_min": 9100}})
	e.Run(in.With(lb+"enabled", true, lb+"private", true)).Refuses("other projects share", "add "+shared+" to master_allowed_remote_ips")
	converge(t, e, in)
	sameSet(t, "workers", rules(e, "demo-k8s-worker", "ingress"))
	sameSet(t, "masters", rules(e, "demo-k8s-master", "ingress"), "tcp 6443-6443 "+office)
	e.Run(in.With(lb+"enabled", true, lb+"private", true, "master_allowed_remote_ips", list(office, shared), "_ansible_check_mode", true)).Changes()
	destroy(t, e, nil)
}

func TestGroupsAreStatefulWhateverTheCloudsDefault(t *testing.T) {
	e := vendor(t, simcloud.Profile{StatelessGroups: true})
	in := withWorkers(1, "extra_sec_groups", true)
	e.Once(Match("PUT .*/security-groups/"), 1, e.KillBefore)
	e.Run(in)
	e.ExpireLock()
	converge(t, e, in)
	for _, group := range e.List(SecurityGroups, "description", marker) {
		has(t, group, Object{"stateful": true})
	}
	e.Sim.Set(e.Named(SecurityGroups, "demo-k8s").ID(), Object{"stateful": false})
	e.Run(in).ChangesNothing().Warns("drift", "demo-k8s", "stateless")
}
