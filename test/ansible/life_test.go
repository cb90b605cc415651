package ansible_test

import (
	"testing"

	"berth/test/harness"
)

const (
	nodeA, nodeB, nodeC = "demo-k8s-node-a", "demo-k8s-node-b", "demo-k8s-node-c"
	removeAB            = "node=" + nodeA + "," + nodeB
)

func nodes(keys ...string) harness.Object {
	described := harness.Object{}
	for _, key := range keys {
		described[key] = harness.Object{}
	}
	return described
}

// departure builds the workers a, b and c, and then takes a and b out of the variables. There is no hosts.yml.
func departure(t *testing.T) operator {
	o := newOperator(t, harness.Simulated)
	o.Run(harness.Cluster("k8s_nodes", nodes("a", "b", "c"))).Changes()
	o.describe("k8s_nodes", nodes("c"))
	o.useStandIn()
	return o
}

func TestClusterThenScale(t *testing.T) {
	o := newOperator(t, harness.Simulated)
	o.useStandIn()
	o.describe("k8s_nodes", nodes("a"))
	o.play("cluster.yml").changes().says("kubespray's cluster on "+masters[0], "kubespray's cluster on "+nodeA)

	untouched := o.Watch(harness.Servers, o.List(harness.Servers)...)
	o.describe("k8s_nodes", nodes("a", "b"))
	o.play("scale.yml").changes().says("kubespray's scale on " + nodeB)
	untouched()

	o.play("scale.yml", "--limit", "localhost,"+nodeB).changesNothing().says("scale on " + nodeB).neverSays("scale on " + nodeA)
}

func TestHandOverToKubespraysCollection(t *testing.T) {
	o := newOperator(t, harness.Simulated)
	o.WriteFile("collections/ansible_collections/kubernetes_sigs/kubespray/playbooks/cluster.yml",
		o.read(inCheckout("test/ansible/testdata/kubespray/cluster.yml")))
	o.describe()
	o.play("cluster.yml").changes().says("kubespray's cluster on " + masters[0])
}

func TestHostsLeaveKubernetesAndThenTheCloud(t *testing.T) {
	o := departure(t)
	o.play("remove-node.yml", "-e", removeAB).changes().says("remove-node on "+nodeA, "remove-node on "+nodeB)
	o.wantServers(masters[0], nodeC)
	wantSame(t, "the inventory's workers", o.inventory("inv").Obj("kube_node").Strs("hosts"), []string{nodeC})
}

func TestTheFirstMasterIsRemovedThroughAnother(t *testing.T) {
	o := newOperator(t, harness.Simulated)
	o.useStandIn()
	o.Run(harness.Cluster("k8s_masters", nodes("a", "b", "c"))).Changes()
	o.describe("k8s_masters", nodes("b", "c"))
	o.play("remove-node.yml", "-e", "node=demo-k8s-a").changes().says("remove-node on demo-k8s-a through demo-k8s-b")
	o.wantServers("demo-k8s-b", "demo-k8s-c")
}

func TestNoServerIsDeletedUnlessKubespraySucceeds(t *testing.T) {
	for name, c := range map[string]struct {
		args []string
		want string
	}{
		"declined":                   {[]string{"-e", removeAB, "-e", "failing_hosts=" + nodeA + "," + nodeB}, "Failed as requested"},
		"failed on one of two":       {[]string{"-e", removeAB, "-e", "failing_hosts=" + nodeB}, "did not finish on " + nodeB},
		"failed on one that stays":   {[]string{"-e", removeAB, "-e", "failing_hosts=" + nodeC}, "did not finish on " + nodeC},
		"one is outside --limit":     {[]string{"-e", removeAB, "--limit", "localhost," + nodeA}, "did not finish on " + nodeB},
		"no name":                    {nil, "-e node="},
		"a name that is no host":     {[]string{"-e", removeAB + ",demo-k8s-node-z"}, "demo-k8s-node-z"},
		"a host still described":     {[]string{"-e", removeAB + "," + nodeC}, nodeC},
		"a departing host not named": {[]string{"-e", "node=" + nodeA}, nodeB},
	} {
		t.Run(name, func(t *testing.T) {
			departure(t).play("remove-node.yml", c.args...).refuses(c.want)
		})
	}
}

func TestPartialRunsDeleteNoServer(t *testing.T) {
	o := departure(t)
	o.play("remove-node.yml", "-e", removeAB, "--tags", "reset").says("remove-node on " + nodeA).WritesNothing()
	o.play("remove-node.yml", "-e", removeAB, "--check").succeeds().WritesNothing()
}

func TestRemovalWithoutKubespray(t *testing.T) {
	o := departure(t)
	delete(o.Vars, "KUBESPRAY_DIR")
	o.play("remove-node.yml", "-e", removeAB).refuses("Kubespray was not found", "without_kubernetes=true")

	o.useStandIn()
	o.play("remove-node.yml", "-e", removeAB, "-e", "without_kubernetes=true").changes().neverSays("remove-node on")
	o.wantServers(masters[0], nodeC)
}

// answerDestroy runs destroy.yml on a terminal, and keeps typing the answer: Ansible drops what comes before its question.
func (o operator) answerDestroy(answer string) outcome {
	const typist = `
import os, pty, select, sys
child, terminal = pty.fork()
if not child:
    os.execvp(sys.argv[2], sys.argv[2:])
try:
    while not select.select([terminal], [], [], 0.3)[0] or os.write(2, os.read(terminal, 4096)):
        os.write(terminal, sys.argv[1].encode() + b"\r")
except OSError:
    pass
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
`
	o.Vars["NO_COLOR"], o.Vars["TERM"] = "1", "xterm"
	return o.run("python3", "-c", typist, answer, "ansible-playbook", "-i", "inv", inCheckout("destroy.yml"))
}

func TestDestroyAsksForTheClustersName(t *testing.T) {
	o := newOperator(t, harness.Simulated)
	o.Run(harness.Cluster()).Changes()
	o.describe()
	o.play("destroy.yml").refuses(masters[0], "confirm_destroy=demo")
	o.play("destroy.yml", "-e", "confirm_destroy=other").refuses("Nothing was deleted")
	o.play("destroy.yml", "--check").changes().WritesNothing()
	o.answerDestroy("yes").refuses("Type its name", "Nothing was deleted")
	o.answerDestroy("demo").succeeds()
	o.WantCensus(nil)
}

func TestDestroyRemovesAStaleInventory(t *testing.T) {
	o := newOperator(t, harness.Simulated)
	o.describe()
	o.play("playbooks/provision.yml").changes()
	o.Run(harness.Absent()).Changes()
	o.play("destroy.yml").changesNothing()
	if o.hasHostsFile() {
		t.Error("hosts.yml outlived the cluster")
	}
}
