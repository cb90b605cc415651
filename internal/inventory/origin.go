package inventory

import (
	"fmt"
	"slices"

	"berth/internal/cloud"

	"go.yaml.in/yaml/v3"
)

// This file keeps a login from acting on an inventory whose cluster is somewhere else.

const wayOn = "Log in where the cluster is (OS_CLOUD, OS_REGION_NAME). " +
	"If it is gone, or you mean to build it anew with this login, delete the file first"

func describe(scope cloud.Scope) string {
	return fmt.Sprintf("project %s (%s), region %q, at %s", scope.ProjectName, scope.ProjectID, scope.Region, scope.Keystone)
}

// CheckScope refuses a login to another project or region than the file records.
func (f File) CheckScope(login cloud.Scope) error {
	text, _, err := f.read()
	if err != nil {
		return err
	}
	scope, recorded := recordedScope(text)
	if recorded && (scope.ProjectID != login.ProjectID || scope.Region != login.Region) {
		return f.elsewhere(scope, login)
	}
	return nil
}

func (f File) elsewhere(recorded, login cloud.Scope) error {
	return fmt.Errorf("%s is of the cluster %s in %s, but this login is to %s. %s", f.Path, f.Cluster, describe(recorded), describe(login), wayOn)
}

// CheckHosts looks for the file's hosts in the cloud, where its header does not settle that the login is the right one.
// Such a header records no scope, or another Keystone, which may be a second address of the same cloud or a copy of it.
func (f File) CheckHosts(login cloud.Scope, now *cloud.Snapshot) error {
	text, exists, err := f.read()
	if err != nil || !exists {
		return err
	}
	scope, recorded := recordedScope(text)
	switch {
	case recorded && scope.Keystone == login.Keystone:
		return nil
	case len(text) == 0 && len(now.Machines()) > 0: // the shell empties the file for `berth inventory > hosts.yml`
		return nil
	case len(text) == 0:
		return fmt.Errorf("%s is empty, and this login finds no cluster %s. %s", f.Path, f.Cluster, wayOn)
	case hostsAreIn(text, now):
		return nil
	case recorded:
		return f.elsewhere(scope, login)
	}
	return fmt.Errorf("%s does not record its project, and this login does not find its hosts in %s. %s", f.Path, describe(login), wayOn)
}

// hostsAreIn goes by public addresses if the inventory has any, since clusters in two projects can share all the rest.
func hostsAreIn(text []byte, now *cloud.Snapshot) bool {
	var file struct {
		All struct {
			Hosts map[string]struct {
				Address string `yaml:"ansible_host"`
				IP      string `yaml:"ip"`
			}
			Vars struct {
				API struct{ Address string } `yaml:"loadbalancer_apiserver"`
				VIP string                   `yaml:"apiserver_loadbalancer_domain_name"`
			}
		}
	}
	machines := now.Machines()
	if yaml.Unmarshal(text, &file) != nil || len(machines) == 0 {
		return false
	}
	var public []string
	for _, host := range file.All.Hosts {
		if host.Address != host.IP {
			public = append(public, host.Address)
		}
	}
	if vars := file.All.Vars; vars.API.Address != vars.VIP {
		public = append(public, vars.API.Address)
	}
	if len(public) > 0 {
		return slices.ContainsFunc(now.FloatingIPs, func(f cloud.FloatingIP) bool { return slices.Contains(public, f.Address) })
	}
	return slices.ContainsFunc(machines, func(m *cloud.Machine) bool {
		ip := m.Record.IP
		if m.Port != nil {
			ip = m.Port.IP()
		}
		host, listed := file.All.Hosts[m.Name]
		return listed && host.IP == ip
	})
}

// RecordScope adds the scope to a file that lacks it, and leaves the inventory in it as it is.
func (f File) RecordScope(scope cloud.Scope) error {
	text, _, err := f.read()
	if err != nil || len(text) == 0 {
		return err
	}
	if _, recorded := recordedScope(text); recorded {
		return nil
	}
	return f.replace(append([]byte(header(f.Cluster, scope)), withoutHeader(text)...))
}
