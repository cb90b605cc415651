package ansible_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"berth/test/harness"
)

// useKubespraysChecks hands over to the harmless parts of the checkout in KUBESPRAY_DIR, with its sample's
// group_vars. They need the collection ansible.utils and Python's netaddr.
func (o operator) useKubespraysChecks(checkout string) {
	o.t.Helper()
	o.Vars["KUBESPRAY_DIR"] = filepath.Dir(o.WriteFile("kubespray/cluster.yml", o.read("testdata/templates.yml")))
	o.Vars["ANSIBLE_COLLECTIONS_PATH"] = os.ExpandEnv("$ANSIBLE_COLLECTIONS_PATH:$HOME/.ansible/collections")
	o.must(os.Symlink(filepath.Join(checkout, "roles"), o.path("kubespray/roles")))
	// Copies, because a bastion makes boilerplate.yml write a file beside itself.
	for _, name := range []string{"boilerplate.yml", "ansible_version.yml"} {
		o.WriteFile("kubespray/"+name, o.read(filepath.Join(checkout, "playbooks", name)))
	}
	o.must(os.CopyFS(o.path("inv/group_vars"), os.DirFS(filepath.Join(checkout, "inventory/sample/group_vars"))))

	var tasks []map[string]any
	o.must(yaml.Unmarshal([]byte(o.read(filepath.Join(checkout, "roles/kubernetes/control-plane/tasks/kubeadm-setup.yml"))), &tasks))
	task, err := yaml.Marshal(slices.DeleteFunc(tasks, func(task map[string]any) bool { return task["name"] != "Kubeadm | aggregate all SANs" }))
	o.must(err)
	o.WriteFile("kubespray/certificate_names.yml", string(task))

	o.WriteFile("offline.yml", `
ansible_connection: local
ansible_become: false
ansible_python_interpreter: "{{ ansible_playbook_python }}"
ansible_default_ipv4: {}
ansible_default_ipv6: {}
ansible_hostname: unknown
ansible_fqdn: unknown
kube_vip_address: ""
`)
}

func TestKubesprayAcceptsTheInventory(t *testing.T) {
	if os.Getenv("KUBESPRAY_DIR") == "" {
		t.Skip("needs KUBESPRAY_DIR")
	}
	checkout, err := filepath.Abs(os.Getenv("KUBESPRAY_DIR"))
	if err != nil {
		t.Fatal(err)
	}
	for name, variables := range map[string][]any{
		"plain":         {"number_of_k8s_masters", 2, "number_of_k8s_nodes", 1},
		"bastion":       {"number_of_bastions", 1, "number_of_k8s_masters_no_floating_ip", 1, "number_of_k8s_nodes_no_floating_ip", 1},
		"separate etcd": {"number_of_etcd", 3, "number_of_k8s_masters_no_etcd", 1, "number_of_k8s_nodes", 1},
		"load balancer": {
			"number_of_k8s_masters", 3, "number_of_k8s_nodes", 1, loadBalancer, true, "k8s_master_loadbalancer_listener_port", 443,
			"cloud_controller_enabled", true, "external_openstack_auth_url", "https://example.com/v3", "external_openstack_region", "r",
			"external_openstack_application_credential_name", "n", "external_openstack_application_credential_id", "i",
			"external_openstack_application_credential_secret", "s",
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOperator(t, harness.Simulated)
			o.useKubespraysChecks(checkout)
			o.describe(variables...)
			o.WriteFile("inv/group_vars/k8s_cluster/own.yml", "supplementary_addresses_in_ssl_keys: [k8s.example.com]")
			// The tag marks the check of Ansible's version.
			run := o.play("cluster.yml", "-e", "@offline.yml", "--skip-tags", "check").changes()
			result := decode[harness.Object](t, o.read(o.path("kubespray/result.json")))

			cluster := o.Run(harness.Input{"cluster_name": "demo", "inventory_only": true}).Succeeds().JSON
			endpoint, names := "https://localhost:6443", append(cluster.Strs("k8s_master_fips"), "k8s.example.com")
			if lb := cluster.Obj("loadbalancer"); lb != nil {
				endpoint, names = "https://"+lb.Str("vip")+":443", append(names, lb.Str("vip"), lb.Str("floating_ip"))
			}
			run.Require(result.Str("endpoint") == endpoint, "the endpoint %s in %s", endpoint, result)
			for _, name := range names {
				run.Require(slices.Contains(result.Strs("names"), name), "%s among the certificate's names in %s", name, result)
			}
			for _, host := range cluster.Objs("hosts") {
				run.says(host.Str("name") + " : ok=")
				isPeer := strings.Contains(result.Str("etcd"), fmt.Sprintf("=https://%s:2380", host.Str("ip")))
				run.Require(isPeer == slices.Contains(host.Strs("groups"), "etcd"), "etcd's peers to be its hosts, not %s", result.Str("etcd"))
			}
		})
	}
}
