package spec

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/agext/levenshtein"
)

// This file tells Berth's variables from other people's, among which they stand in group_vars.

const (
	groupVarsName    = "openstack_cluster_name"
	ownVariablesName = "openstack_own_variables"
	ifItIsYours      = "If it is a variable of your own, list it in " + ownVariablesName
)

// PlaybookSettings are variables of the playbooks, which the binary has no use for.
var PlaybookSettings = []string{"openstack_wait_for_ssh", "openstack_wait_for_ssh_timeout"}

func (d Document) isGroupVars() bool {
	_, isNamed := d[groupVarsName]
	return isNamed
}

// variables are the names of the options in group_vars, sorted.
var variables = sync.OnceValue(func() (names []string) {
	for _, o := range Options() {
		if o.GroupVar != "" {
			names = append(names, o.GroupVar)
		}
	}
	slices.Sort(names)
	return names
})

func isVariable(name string) bool { return slices.Contains(variables(), name) }

// NotVariables gives the names that mean something to Berth, but not in group_vars, each with what to do instead.
var NotVariables = sync.OnceValue(func() map[string]string {
	advice := map[string]string{
		"state":              "run destroy.yml or berth destroy",
		"remove_hosts":       "run remove-node.yml with -e node=A,B, or berth apply --remove-host",
		"replace_hosts":      "give it for one run, with -e replace_hosts=A,B or berth apply --replace-host",
		"check_mode":         "run the playbook with --check, or berth plan",
		"ansible_check_mode": "run the playbook with --check, or berth plan",
		"without_kubernetes": "give it for one run, with -e",
	}
	for _, o := range Options() {
		_, isCovered := advice[o.Name]
		switch {
		case isCovered, o.Name == o.GroupVar, o.GroupVar == groupVarsName: // cluster_name is kubespray's DNS domain
		case o.GroupVar == "":
			advice[o.Name] = "only the module takes it"
		default:
			advice[o.Name] = "write " + o.GroupVar
		}
	}
	return advice
})

func isAbsent(state any) bool { return canonical(fmt.Sprint(state)) == "absent" }

// withoutEffect refuses the names of NotVariables, which would otherwise be silently ignored.
func withoutEffect(others Document, own []string) error {
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(others)) {
		advice, isListed := NotVariables()[name]
		asksNothing := name == "state" && !isAbsent(others[name])
		if isListed && !asksNothing && !slices.Contains(own, name) {
			problems = append(problems, fmt.Errorf("%s has no effect among the inventory's variables; %s. %s", name, advice, ifItIsYours))
		}
	}
	return errors.Join(problems...)
}

// everydayNames are within a slip of one of Berth's, but have a meaning of their own.
var everydayNames = []string{"ssh_users", "ssh_public_key", "router_ip", "router_ids", "network_names", "user_date"}

// nearMisses finds slips of our names among other people's variables, which would otherwise be silently ignored.
func nearMisses(others, own []string) error {
	ours := slices.Concat(variables(), PlaybookSettings)
	innocent := slices.Concat(ours, everydayNames, own)
	// Kubespray has names close to these, such as kube_pods_subnets.
	ours = slices.DeleteFunc(ours, func(name string) bool { return strings.HasPrefix(name, "kube_") })

	var problems []error
	for _, other := range slices.Sorted(slices.Values(others)) {
		isNear := slices.ContainsFunc(ours, func(name string) bool { return resembles(other, name) })
		if isNear && !slices.Contains(innocent, other) {
			const nearMiss = "%s is not a variable of Berth's, but is close to %s; correct it. %s"
			problems = append(problems, fmt.Errorf(nearMiss, printable(other), Nearest(other, ours), ifItIsYours))
		}
	}
	return errors.Join(problems...)
}

// resembles allows more slips in longer names, and none in short ones, which are too near to innocent words.
func resembles(other, name string) bool {
	slips := min(len(name)/7, 2)
	other = canonical(other)
	return len(other) >= len(name)-slips && len(other) <= len(name)+slips && levenshtein.Distance(other, name, nil) <= slips
}
