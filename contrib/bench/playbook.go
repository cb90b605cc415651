package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

// playbook is Berth under ansible-playbook, up to the hand-over to kubespray.
type playbook struct{ binary, checkout string }

func (p playbook) prepare(ctx context.Context, dir string) (string, error) {
	if err := os.MkdirAll(filepath.Join(dir, "inventory/group_vars"), 0o700); err != nil {
		return "", err
	}
	text, err := output(ctx, dir, "ansible-playbook", "--version")
	version, _, _ := strings.Cut(text, "\n")
	return version, err
}

func (p playbook) command(dir string, input variables, destroy bool) ([]string, error) {
	input["openstack_cluster_name"], input["confirm_destroy"] = clusterName, clusterName
	input["openstack_wait_for_ssh"] = false // no guest boots
	delete(input, "cluster_name")
	file := "playbooks/provision.yml"
	if destroy {
		file = "destroy.yml"
	}
	argv := []string{
		"env", "ANSIBLE_CONFIG=" + filepath.Join(p.checkout, "ansible.cfg"), "BERTH_BINARY=" + p.binary,
		"ansible-playbook", "-i", "inventory", filepath.Join(p.checkout, file),
	}
	return argv, writeJSON(filepath.Join(dir, "inventory/group_vars/all.json"), input)
}
