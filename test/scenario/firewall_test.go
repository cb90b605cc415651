package scenario

import (
	"strings"
	"testing"

	. "berth/test/harness"
)

func opening(protocol string, from, to int, remote string) Object {
	return Object{"protocol": protocol, "port_range_min": from, "port_range_max": to, "remote_ip_prefix": remote}
}

func groupsOf(e *Env, host string) (names []string) {
	for _, id := range e.Named(Ports, host).Strs("security_groups") {
		names = append(names, e.Get(SecurityGroups, id).Str("name"))
	}
	return names
}

func TestNothingIsOpenUnlessTheInputOpensIt(t *testing.T) {
	e := simulated(t)
	built := converge(t, e, balanced("number_of_bastions", 1, "number_of_k8s_nodes", 1, "master_allowed_ports", []Object{{"port_range_min": 9100}}).
		Without("k8s_allowed_remote_ips")).Warns("SSH", "k8s_allowed_remote_ips")
	sameSet(t, "all hosts", rules(e, "demo-k8s", "ingress"), "IPv4 group", "IPv6 group")
	sameSet(t, "masters", rules(e, "demo-k8s-master", "ingress"), "tcp 6443-6443 10.0.0.0/24", "tcp 9100-9100 10.0.0.0/24")
	sameSet(t, "workers", rules(e, "demo-k8s-worker", "ingress"), "tcp 30000-32767 10.0.0.0/24")
	sameSet(t, "bastions", rules(e, "demo-bastion", "ingress"))
	own := list("10.0.0.0/24", routerAddress(e)+"/32")
	for _, host := range built.JSON.Objs("hosts") {
		own = append(own, host.Str("floating_ip")+"/32")
	}
	sameSet(t, "allowed_cidrs", e.One(Listeners).Strs("allowed_cidrs"), own...)
	sameSet(t, "the master's groups", groupsOf(e, master1), "demo-k8s", "demo-k8s-master")
	sameSet(t, "the worker's groups", groupsOf(e, "demo-k8s-node-1"), "demo-k8s", "demo-k8s-worker")
	sameSet(t, "the bastion's groups", groupsOf(e, bastion1), "demo-k8s", "demo-bastion")
}

func TestEachFirewallVariableOpensWhatItSays(t *testing.T) {
	e := simulated(t)
	converge(t, e, Cluster("number_of_bastions", 1, "number_of_k8s_nodes", 1,
		"k8s_allowed_remote_ips_ipv6", list("2001:db8:1::/48"),
		"master_allowed_remote_ips", list("198.51.100.7"), "master_allowed_remote_ipv6_ips", list("2001:db8:2::/48"),
		"bastion_allowed_remote_ips", list("203.0.113.9/24"), "bastion_allowed_remote_ipv6_ips", list("2001:db8:3::/48"),
		"k8s_allowed_egress_ips", list("10.0.0.0/8"), "k8s_allowed_egress_ipv6_ips", []string{},
		"master_allowed_ports", []Object{opening("icmp", 0, 0, office)}, "master_allowed_ports_ipv6", []Object{opening("icmp", 0, 0, "::/0")},
		"worker_allowed_ports", []Object{opening("TCP", 1, 65535, office)}, "worker_allowed_ports_ipv6", []Object{opening("tcp", 80, 443, "::/0")},
		"bastion_allowed_ports", []Object{opening("udp", 51820, 51820, office)}, "bastion_allowed_ports_ipv6", []Object{opening("17", 53, 53, "::/0")}))
	for name, want := range map[string][]string{
		"demo-k8s":        {"IPv4 group", "IPv6 group", "tcp 22-22 " + office, "tcp 22-22 2001:db8:1::/48"},
		"demo-k8s-master": {"tcp 6443-6443 198.51.100.7/32", "tcp 6443-6443 2001:db8:2::/48", "icmp " + office, "ipv6-icmp ::/0"},
		"demo-k8s-worker": {"tcp " + office, "tcp 80-443 ::/0"},
		"demo-bastion":    {"tcp 22-22 203.0.113.0/24", "tcp 22-22 2001:db8:3::/48", "udp 51820-51820 " + office, "udp 53-53 ::/0"},
	} {
		sameSet(t, name, rules(e, name, "ingress"), want...)
		sameSet(t, "egress of "+name, rules(e, name, "egress"), "10.0.0.0/8")
	}
}

func TestNarrowingARangeRemovesTheOldRuleAfterAddingTheNew(t *testing.T) {
	e := simulated(t)
	converge(t, e, Cluster("k8s_allowed_remote_ips", list("0.0.0.0/0")))
	wantOrder(t, converge(t, e, Cluster("master_allowed_remote_ips", list("0.0.0.0/0"))), `POST .*/security-group-rules`, `DELETE .*/security-group-rules`)
	sameSet(t, "rules", rules(e, "demo-k8s", "ingress"), "IPv4 group", "IPv6 group", "tcp 22-22 "+office)
}

func TestRulesOfTheExtraGroupsAreTheUsers(t *testing.T) {
	e := simulated(t)
	in := Cluster("number_of_k8s_nodes_no_floating_ip", 1, "extra_sec_groups", true, "extra_sec_groups_name", "mine")
	converge(t, e, in)
	sameSet(t, "the master's groups", groupsOf(e, master1), "demo-k8s", "demo-k8s-master", "demo-k8s-master-mine")
	sameSet(t, "the worker's groups", groupsOf(e, worker1), "demo-k8s", "demo-k8s-worker", "demo-k8s-worker-mine")
	e.Create(Rules, Object{"security_group_id": e.Named(SecurityGroups, "demo-k8s-worker-mine").ID(), "direction": "ingress", "protocol": "udp"})
	e.Run(in).ChangesNothing()

	converge(t, e, in.With("extra_sec_groups_name", "ours"))
	sameSet(t, "the worker's groups after renaming", groupsOf(e, worker1), "demo-k8s", "demo-k8s-worker", "demo-k8s-worker-ours")
	sameSet(t, "the user's rules after renaming", rules(e, "demo-k8s-worker-ours", "ingress"), "udp 0.0.0.0/0")
	destroy(t, e, nil)
}

func TestExtraGroupsDoNotWidenALimitOnEgress(t *testing.T) {
	e := simulated(t)
	converge(t, e, Cluster("extra_sec_groups", true, "k8s_allowed_egress_ips", list("10.0.0.0/8"), "k8s_allowed_egress_ipv6_ips", []string{}))
	for _, name := range groupsOf(e, master1) {
		equal(t, name+" lets hosts connect anywhere", strings.Contains(strings.Join(rules(e, name, "egress"), " "), "/0"), false)
	}
}

func TestWithoutPortSecurityAPublicAPIMustBeAskedFor(t *testing.T) {
	e := simulated(t)
	in := Cluster("port_security_enabled", false)
	e.Run(in).Refuses("master_allowed_remote_ips")
	e.Run(in.With("master_allowed_remote_ips", everyone)).Refuses("add 0.0.0.0/0 to k8s_allowed_remote_ips")
	in = in.With("k8s_allowed_remote_ips", everyone)
	converge(t, e, in).Warns("firewall")
	has(t, e.Named(Ports, master1), Object{"port_security_enabled": false, "security_groups": []string{}})

	converge(t, e, Cluster("port_security_enabled", true))
	sameSet(t, "groups once it is on", groupsOf(e, master1), "demo-k8s", "demo-k8s-master")
}

func TestPortSecurityIsNeverSentIfForcedToNull(t *testing.T) {
	e := simulated(t)
	built := converge(t, e, Cluster("port_security_enabled", true, "force_null_port_security", true))
	for _, write := range built.Writes() {
		built.Require(!strings.Contains(string(write.Body), "port_security_enabled"), "no port security in %s", write)
	}
}
