package scenario

// A yes is to the changes that were shown, and to no others.

import (
	"testing"

	. "berth/test/harness"
)

const changedSinceShown = "changed since the plan was shown"

func TestChangeOfDetailWhileThePromptWaitsIsRefused(t *testing.T) {
	e := anyCloud(t)
	e.Run(Cluster()).Changes()
	e.WriteFile("demo.json", Cluster("master_allowed_ports", []Object{opening("tcp", 8080, 8080, office)}).String())
	asked := e.Prompt("apply", "-f", "demo.json")
	contains(t, "the plan", asked.Stderr(), "rules of demo-k8s-master")

	group := e.Named(SecurityGroups, "demo-k8s-master")
	for _, rule := range group.Objs("security_group_rules") {
		if rule.Int("port_range_min") == 6443 {
			e.Delete(Rules, rule.ID())
		}
	}
	wantNo(t, asked.Answer("yes").Fails(changedSinceShown, "6443"), "POST .*/security-group-rules")
	e.Prompt("apply", "-f", "demo.json").Answer("yes").Succeeds()
}

func TestServerThatWasReplacedWhileThePromptWaitsIsNotDeleted(t *testing.T) {
	e := simulated(t)
	withWorker := Cluster("number_of_k8s_nodes_no_floating_ip", 1)
	built := e.Run(withWorker).Changes()
	asked := e.Prompt("apply", "-f", e.WriteFile("demo.json", Cluster().String()), "--remove-host", worker1)
	e.Delete(Servers, built.Host(worker1).ID())
	rebuilt := e.Run(withWorker).Changes()
	asked.Answer("yes").Fails(changedSinceShown)
	equal(t, "the worker", e.Named(Servers, worker1).ID(), rebuilt.Host(worker1).ID())
}

func TestLaterRoundMakesNoChangeThatWasNotShown(t *testing.T) {
	e := simulated(t)
	e.Run(Cluster("extra_sec_groups", true)).Changes()
	// A stranger's port keeps a group that is no longer needed, until it goes in mid-run.
	group := e.Named(SecurityGroups, "demo-k8s-worker-custom")
	port := e.Update(Ports, strangersPort(e).ID(), Object{"security_groups": list(group.ID())})
	e.Once(Match("POST .*/servers$"), 1, func(*Exchange) { e.Delete(Ports, port.ID()) })

	e.WriteFile("demo.json", Cluster("number_of_k8s_nodes_no_floating_ip", 1).String())
	e.Prompt("apply", "-f", "demo.json").Answer("yes").Fails(changedSinceShown, "delete security group demo-k8s-worker-custom")
	e.Named(SecurityGroups, "demo-k8s-worker-custom")
}
