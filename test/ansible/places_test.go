package ansible_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"berth/internal/spec"
	"berth/test/harness"
)

// A place is somewhere that Ansible reads variables from.
type place struct {
	file   string
	layout string   // the file's text, with %s for the variables; empty for a file of variables
	args   []string // what makes Ansible look there, in front of -i inv
}

// text writes variables, whose values are single words, in the place's own syntax.
func (p place) text(variables map[string]string) string {
	format, separator := "%s: %s", ", "
	switch {
	case strings.HasPrefix(p.layout, "[") && strings.Contains(p.layout, ":vars]"):
		format, separator = "%s=%s", "\n"
	case strings.HasPrefix(p.layout, "["):
		format, separator = "%s=%s", " "
	case strings.HasSuffix(p.file, ".json"):
		format = "%q: %q"
	}
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		pairs = append(pairs, fmt.Sprintf(format, name, variables[name]))
	}
	if p.layout == "" {
		return "{" + strings.Join(pairs, separator) + "}"
	}
	return fmt.Sprintf(p.layout, strings.Join(pairs, separator))
}

func (p place) isInventoryFile() bool { return p.layout != "" }

var placesThatAreRead = []place{
	{file: "inv/group_vars/all.yml"},
	{file: "inv/group_vars/all/deep/er.yaml"},
	{file: "inv/group_vars/k8s_cluster"},
	{file: "inv/group_vars/k8s_cluster/x.json"},
	{file: "inv/group_vars/kube_control_plane.yml"},
	{file: "inv/group_vars/kube_control_plane/x"},
	{file: "inv/host_vars/localhost.yml"},
	{file: "inv/host_vars/localhost/x.yml"},
	{file: "inv/of-all.yml", layout: "all: {vars: {%s}}"},
	{file: "inv/of-cluster.yml", layout: "k8s_cluster: {vars: {%s}}"},
	{file: "inv/of-masters.yml", layout: "all: {children: {kube_control_plane: {vars: {%s}}}}"},
	{file: "inv/of-localhost.yml", layout: "all: {hosts: {localhost: {ansible_connection: local, %s}}}"},
	{file: "inv/ini-of-all", layout: "[all:vars]\n%s\n"},
	{file: "inv/ini-of-cluster", layout: "[k8s_cluster]\n[k8s_cluster:vars]\n%s\n"},
	{file: "inv/ini-of-localhost", layout: "[local]\nlocalhost ansible_connection=local %s\n"},
	{file: "common/group_vars/all.yml", args: []string{"-i", "common"}},
	{file: "common.ini", layout: "[all:vars]\n%s\n", args: []string{"-i", "common.ini"}},
	{file: "extra.yml", args: []string{"-e", "@extra.yml"}},
}

var placesThatAreRefused = []place{
	{file: "inv/group_vars/kube_node.yml"},
	{file: "inv/group_vars/etcd.yml"},
	{file: "inv/group_vars/bastion.json"},
	{file: "inv/group_vars/gpu"},
	{file: "second/group_vars/kube_node/x.yml"},
	{file: "second/group_vars/etcd/x.yml"},
	{file: "second/group_vars/bastion/x.yml"},
	{file: "second/group_vars/gpu/x.yml"},
	{file: "inv/host_vars/demo-k8s-master-1.yml"},
	{file: "inv/host_vars/db.example.com/x.yml"},
	{file: "inv/of-workers.yml", layout: "kube_node: {vars: {%s}}"},
	{file: "inv/of-a-parent.yml", layout: "site: {children: {k8s_cluster: }, vars: {%s}}"},
	{file: "inv/more/of-a-host.yml", layout: "others: {hosts: {db: {%s}}}"},
	{file: "inv/ini-of-etcd", layout: "[etcd]\n[etcd:vars]\n%s\n"},
	{file: "inv/ini-of-a-host", layout: "[others]\nweb %s\n"},
	{file: "inv/ignored.ini", layout: "[all:vars]\n%s\n"},
	{file: "site/group_vars/all.yml"},
	{file: "site/group_vars/k8s_cluster/x.yml"},
	{file: "site/host_vars/localhost.yml"},
}

const (
	apiPort          = "kube_apiserver_port"
	certificateNames = "supplementary_addresses_in_ssl_keys"
)

// Berth only checks against these, so they stop no run.
var kubernetesRanges = []string{"kube_pods_subnet", "kube_service_addresses"}

// everyVariable gives each option that group_vars may hold a value that tells it from the others.
func everyVariable() map[string]string {
	variables := map[string]string{}
	for _, option := range spec.Options() {
		if option.GroupVar != "" {
			variables[option.GroupVar] = "value-of-" + option.Name
		}
	}
	return variables
}

// everyOtherOption has the names that only the module takes. There, cluster_name is kubespray's.
func everyOtherOption() map[string]string {
	variables := map[string]string{}
	for _, option := range spec.Options() {
		if option.Name != option.GroupVar && option.Name != "cluster_name" {
			variables[option.Name] = "absent"
		}
	}
	return variables
}

// recordArguments takes the binary's place, so that any value will do, and returns the file that gets its input.
func (o operator) recordArguments() string {
	o.Vars["BERTH_BINARY"] = o.writeProgram("recorder", "#!/bin/sh\ncat > \"$HOME/arguments\"\necho '{\"failed\": true, \"msg\": \"recorded\"}'\n")
	return o.path("arguments")
}

func mustBeRefused(variables map[string]string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(variables)), func(name string) bool { return slices.Contains(kubernetesRanges, name) })
}

// wantNamed wants each variable in a sentence about the file.
func wantNamed(t *testing.T, who, output, file string, variables map[string]string) {
	t.Helper()
	sentences := regexp.MustCompile(regexp.QuoteMeta(file)+`[ :,].*?(your own|group_vars/k8s_cluster)`).FindAllString(output, -1)
	words := regexp.MustCompile(`\w+`).FindAllString(strings.Join(sentences, " "), -1)
	for _, name := range mustBeRefused(variables) {
		if !slices.Contains(words, name) {
			t.Fatalf("%s does not refuse %s in %s:\n%.3000s", who, name, file, output)
		}
	}
}

func TestEachOptionInEachPlaceThatIsRead(t *testing.T) {
	for _, p := range placesThatAreRead {
		t.Run(p.file, func(t *testing.T) {
			o := newOperator(t, harness.Simulated)
			recorded := o.recordArguments()
			variables := everyVariable()
			// Kubespray would not see the one, and Berth could not add to the other. See TestKubespraysVariablesOutOfReach.
			if strings.Contains(p.file, "localhost") {
				delete(variables, apiPort)
			}
			if slices.Contains(p.args, "-e") {
				delete(variables, certificateNames)
			}
			if slices.Contains(p.args, "-i") { // what several clusters share
				o.WriteFile("inv/group_vars/all.yml", "openstack_cluster_name: "+variables["openstack_cluster_name"])
			}
			o.must(os.MkdirAll(o.path("inv/group_vars"), 0o700))
			o.WriteFile(p.file, p.text(variables))

			o.run("ansible-playbook", append(slices.Clone(p.args), "-i", "inv", inCheckout("playbooks/provision.yml"))...).fails("recorded")
			arguments := decode[harness.Object](t, o.read(recorded))
			for _, option := range spec.Options() {
				if want, isSet := variables[option.GroupVar]; isSet && arguments.Str(option.Name) != want {
					t.Errorf("the playbook gives %s as %v", option.Name, arguments[option.Name])
				}
			}

			if p.isInventoryFile() {
				delete(variables, "openstack_cluster_name") // may be repeated from group_vars
				wantNamed(t, "berth", o.Command("plan", "-f", "inv/group_vars").Refuses().Stderr, p.file, variables)
				return
			}
			named := "inv/group_vars"
			if slices.Contains(p.args, "-e") {
				named = p.file
			}
			document, err := spec.ParseFile(o.path(named))
			o.must(err)
			for name, want := range variables {
				if document[name] != want {
					t.Errorf("-f gives %s as %v", name, document[name])
				}
			}
		})
	}
}

// One run has all the places, for a refusal names each.
func TestEachOptionInEachPlaceThatIsRefused(t *testing.T) {
	o := newOperator(t, harness.Simulated)
	o.describe()
	variables := everyVariable()
	maps.Copy(variables, everyOtherOption())
	for _, p := range placesThatAreRefused {
		o.WriteFile(p.file, p.text(variables))
	}
	site := o.WriteFile("site/site.yml", "- import_playbook: "+inCheckout("cluster.yml"))
	playbook := o.run("ansible-playbook", "-i", "inv", "-i", "second", site).refuses().text()
	for _, p := range placesThatAreRefused {
		expected := maps.Clone(variables)
		if p.isInventoryFile() {
			delete(expected, "inventory_file") // there, it is Ansible's own
		}
		wantNamed(t, "the playbook", playbook, p.file, expected)
		o.must(os.Remove(o.path(p.file)))
	}

	for _, p := range placesThatAreRefused {
		folder, inInventory, _ := strings.Cut(p.file, "/")
		if folder == "site" { // which is no part of an inventory
			continue
		}
		o.WriteFile("alone/group_vars/all.yml", "openstack_cluster_name: demo")
		o.WriteFile("alone/"+inInventory, p.text(variables))
		o.Command("plan", "-f", "alone/group_vars/all.yml").Refuses(inInventory).Refuses(mustBeRefused(variables)...)
		o.must(os.RemoveAll(o.path("alone")))
	}
}

func TestEachOptionOfTheModuleAloneIsRefusedWhereOthersAreRead(t *testing.T) {
	o := newOperator(t, harness.Simulated)
	variables := everyOtherOption()
	args := []string{"-i", "inv", inCheckout("cluster.yml")}
	var written []place
	for _, p := range placesThatAreRead {
		isFolder := filepath.Base(filepath.Dir(p.file)) != "group_vars" && filepath.Base(filepath.Dir(p.file)) != "host_vars"
		if isFolder || !strings.HasPrefix(p.file, "inv/") { // a group's file cannot stand beside its folder
			o.WriteFile(p.file, p.text(variables))
			args = append(args, p.args...)
			written = append(written, p)
		}
	}
	o.describe()
	playbook := o.run("ansible-playbook", args...).refuses().text()
	for _, p := range written {
		expected, where := maps.Clone(variables), p.file
		if p.isInventoryFile() {
			delete(expected, "inventory_file")
		}
		if slices.Contains(p.args, "-e") {
			where = " -e"
			delete(expected, "replace_hosts")
		}
		wantNamed(t, "the playbook", playbook, where, expected)
	}

	for _, p := range written {
		o.must(os.Remove(o.path(p.file)))
	}
	for _, p := range written {
		if strings.HasPrefix(p.file, "inv/") {
			o.WriteFile(p.file, p.text(variables))
			o.Command("plan", "-f", "inv/group_vars/all/berth.yml").Refuses(mustBeRefused(variables)...)
			o.must(os.Remove(o.path(p.file)))
		}
	}
}
