package ansible_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"berth/test/harness"
)

const collection = "collections/ansible_collections/berth/kubespray"

// runMake runs in the test's own environment, where Go has its caches.
func runMake(t *testing.T, args ...string) string {
	t.Helper()
	output, err := exec.Command("make", args...).CombinedOutput()
	if err != nil {
		t.Fatalf("make %v: %v\n%s", args, err, output)
	}
	return string(output)
}

// newcomer has neither the checkout's ansible.cfg nor a binary.
func newcomer(t *testing.T) operator {
	o := newOperator(t, harness.Simulated)
	delete(o.Vars, "ANSIBLE_CONFIG")
	delete(o.Vars, "BERTH_BINARY")
	o.describe("k8s_master_fips", o.AllocateIPs(3), loadBalancer, true, "number_of_k8s_nodes", 1)
	return o
}

func (o operator) playFromCollection(name string, args ...string) outcome {
	o.t.Helper()
	return o.run("ansible-playbook", append([]string{"-i", "inv", "berth.kubespray." + name}, args...)...)
}

func TestInstallFromTheTarball(t *testing.T) {
	o := newcomer(t)
	runMake(t, "-C", harness.Root(), "dist", "DIST="+o.path("dist"), "PLATFORMS="+runtime.GOOS+"-"+runtime.GOARCH)
	o.run("sh", "-c", "cd dist && shasum -a 256 --check SHA256SUMS").succeeds().says(".tar.gz: OK")
	o.Vars["PATH"] = filepath.Dir(o.writeProgram("bin/go", "#!/bin/sh\nexit 127\n")) + ":" + o.Vars["PATH"]
	o.run("sh", "-c", "ansible-galaxy collection install dist/berth-kubespray-*.tar.gz").succeeds()
	o.run("ansible-doc", "berth.kubespray.openstack_cluster").succeeds().says("k8s_master_fips")

	o.playFromCollection("cluster").changes().says("Kubespray was not found")
	o.playFromCollection("cluster").changesNothing()

	o.WriteFile("ansible.cfg", o.read(o.path(collection+"/ansible.cfg")))
	o.useStandIn()
	o.playFromCollection("scale").says("kubespray's scale on demo-k8s-node-1").changesNothing()
	o.playFromCollection("remove_node", "-e", "node=demo-k8s-node-1 number_of_k8s_nodes=0").changes()
	o.wantServers(masters...)

	async := o.WriteFile("async.yml", asyncPlay)
	o.run("ansible-playbook", async).fails("berth binary on PATH")
	o.must(os.Symlink(harness.Binary(t), o.path("bin/berth")))
	o.run("ansible-playbook", async).changesNothing().says("3 hosts")

	o.playFromCollection("destroy", "-e", "confirm_destroy=demo").changes()
	o.WantCensus(harness.Census{harness.FloatingIPs.Name: 3})
}

const asyncPlay = `
- hosts: localhost
  gather_facts: false
  become: false
  vars: {ansible_async_dir: "{{ playbook_dir }}/async"}
  tasks:
    - berth.kubespray.openstack_cluster: {cluster_name: demo, inventory_only: true}
      async: 200
      poll: 1
      register: cluster
    - debug: {msg: "{{ cluster.hosts | length }} hosts"}
`

// This installs the last commit, not the work tree.
func TestInstallFromGit(t *testing.T) {
	if _, err := os.Stat(inCheckout(".git")); err != nil {
		t.Skip("needs a git checkout")
	}
	o := newcomer(t)
	o.WriteFile(".gitconfig", "[safe]\ndirectory = *\n")
	o.run("ansible-galaxy", "collection", "install", "git+file://"+harness.Root()).succeeds()
	if _, err := exec.LookPath("berth"); err != nil {
		o.playFromCollection("cluster").refuses("make -C", collection+" build", "BERTH_BINARY")
	}
	runMake(t, "-C", o.path(collection), "build")
	o.playFromCollection("cluster").changes()
	o.wantServers(append([]string{"demo-k8s-node-1"}, masters...)...)
}

func TestMakeDemo(t *testing.T) {
	if harness.OnLab() {
		t.Skip("runs only on the simulated cloud")
	}
	t.Parallel()
	// The demo must ignore the user's own cloud and kubespray.
	output := runMake(t, "-C", harness.Root(), "demo", "KUBESPRAY_DIR=/nowhere", "OS_REGION_NAME=nowhere", "NO_COLOR=1")
	for _, phrase := range []string{"SIMULATED", "demo-k8s-master-3", "127.77.1.3", "changed=1", "changed=0"} {
		if !strings.Contains(output, phrase) {
			t.Errorf("want %q in:\n%s", phrase, output)
		}
	}
}
