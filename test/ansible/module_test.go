package ansible_test

import (
	"strings"
	"testing"

	"berth/test/harness"
)

// valuesPlay gives each value in a form that some version of Ansible, or -e, turns it into.
const valuesPlay = `
- hosts: localhost
  gather_facts: false
  become: false
  module_defaults:
    openstack_cluster: {cluster_name: demo}
  tasks:
    - openstack_cluster:
        image: ubuntu-24.04
        number_of_k8s_masters: "{{ 1 + 2 }}"
        number_of_k8s_nodes: "{{ workers }}"
        k8s_master_loadbalancer_enabled: "{{ balanced }}"
        k8s_allowed_remote_ips: "{{ allowed }}"
        k8s_master_fips: null
        bastion_fips: "{{ nothing | default(none) }}"
        router_id: "{{ nothing | default(omit) }}"
        dns_nameservers: [192.0.2.53, "{{ nothing | default(omit) }}"]
        flavor_k8s_master: 2
        wait_for_floatingip: "true"
      environment: {OS_CLOUD: test}
      register: cluster
    - debug:
        msg: "{{ cluster.hosts | length }} hosts behind port {{ cluster.loadbalancer.port }}"
`

func TestModuleTakesValuesAsAnsibleSendsThem(t *testing.T) {
	for _, form := range []string{"with the action plugin", "the binary alone"} {
		t.Run(form, func(t *testing.T) {
			o := newOperator(t, harness.Simulated)
			if form == "the binary alone" {
				delete(o.Vars, "ANSIBLE_CONFIG")
				o.WriteFile("library/openstack_cluster", o.read(harness.Binary(t)))
			}
			o.Vars["OS_CLOUD"] = "overridden-by-the-task"
			play := []string{o.WriteFile("play.yml", valuesPlay), "-e", `workers=1 balanced=True allowed="['192.0.2.0/24']"`}

			o.run("ansible-playbook", append(play, "--check", "--diff")...).says("demo-k8s-node-1").WritesNothing()
			o.run("ansible-playbook", play...).changes().says("4 hosts behind port 6443", "[WARNING]", "wait_for_floatingip")

			o.Vars["OS_CLOUD"] = "test"
			o.Run(harness.Cluster("number_of_k8s_masters", 3, "number_of_k8s_nodes", 1, loadBalancer, true,
				"dns_nameservers", []string{"192.0.2.53"}, "flavor_k8s_master", "m1.small")).ChangesNothing()
		})
	}
}

func TestAnsibleDocShowsTheModule(t *testing.T) {
	o := newOperator(t, harness.Simulated)
	delete(o.Vars, "ANSIBLE_CONFIG")
	o.WriteFile("library/openstack_cluster", o.read(harness.Binary(t)))
	o.WriteFile("library/openstack_cluster.yml", o.read(inCheckout("library/openstack_cluster.yml")))
	o.run("ansible-doc", "-M", "library", "openstack_cluster").succeeds().says("k8s_master_fips", "EXAMPLES", "RETURN VALUES")
}

func TestProgressShowsWhileTheTaskRuns(t *testing.T) {
	o := newOperator(t, harness.Simulated)
	o.describe()
	seen := make(chan struct{})
	o.Always(harness.Match(`POST .*/servers$`), func(*harness.Exchange) {
		select {
		case <-seen:
		case <-t.Context().Done():
		}
	})
	playbook := o.start("ansible-playbook", "-i", "inv", inCheckout("cluster.yml"))
	o.Until("a line about the network", func() bool { return strings.Contains(playbook.Stderr(), "demo-network") })
	close(seen)
	outcome{playbook.Wait(), t}.changes()
}

func TestACrashedBinaryFailsTheTask(t *testing.T) {
	o := newOperator(t, harness.Simulated)
	o.describe()
	o.Vars["BERTH_BINARY"] = o.writeProgram("crash", "#!/bin/sh\necho last words >&2\nexit 2\n")
	o.play("cluster.yml").fails("last words", "status 2")
}

func TestNoSecretInAnyOutput(t *testing.T) {
	const password, userData = "planted-wrong-password", "planted-user-data"
	o := newOperator(t, harness.Simulated)
	o.Vars["BERTH_DEBUG"], o.Vars["ANSIBLE_VAULT_PASSWORD_FILE"] = "1", o.WriteFile("vault-password", "x")
	vaulted := o.StartProgram("", "sh", "-c", "ansible-vault encrypt_string --name user_data "+userData).Wait().Succeeds().Stdout
	o.WriteFile("inv/group_vars/all/vault.yml", vaulted)
	o.describe("cloud_controller_enabled", true, loadBalancer, true,
		"external_openstack_auth_url", "https://example.com/v3", "external_openstack_region", "r",
		"external_openstack_username", "u", "external_openstack_password", o.Project.Password,
		"external_openstack_tenant_name", "p", "external_openstack_domain_name", "Default")

	run := o.play("cluster.yml", "-vvv", "--diff").changes().says("/v2.0/networks")
	const encodedUserData = "cGxhbnRlZC11c2VyLWRhdGE"
	boot := run.Matching(harness.Match(`POST .*/servers$`))[0]
	run.Require(strings.Contains(string(boot.Body), encodedUserData), "the decrypted user data in the server's request")
	secrets := []string{o.Project.Password, boot.Header.Get("X-Auth-Token"), userData, encodedUserData}
	run.neverSays(secrets...)
	for _, secret := range secrets {
		run.Require(!strings.Contains(o.read(o.path("inv/hosts.yml")), secret), "no %s in hosts.yml", secret)
	}

	entry := o.Endpoint.CloudEntry(o.Project)
	o.WriteClouds(harness.Object{"auth_type": "v3token", "auth": harness.Object{
		"auth_url": entry.Obj("auth")["auth_url"], "token": o.Token(), "project_id": o.ProjectID,
	}})
	o.play("cluster.yml", "-vvv").changesNothing().neverSays(o.Token())

	entry.Obj("auth")["password"] = password
	o.WriteClouds(entry)
	o.play("cluster.yml", "-vvv").refuses("password").neverSays(password)
}
