package scenario

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "berth/test/harness"
)

const variables = "cluster_name: demo\nimage: ubuntu-24.04\nk8s_allowed_remote_ips:\n  - 192.0.2.0/24\n"

const groupVars = "openstack_" + variables + "kube_network_plugin: '{{ other_peoples }}'\ncluster_name: cluster.local\n"

func exits(r *Result, status int) *Result {
	return r.Require(r.Exit == status, "exit status %d", status)
}

func TestModuleTakesAFileOfValuesAsAnsibleSendsThem(t *testing.T) {
	e := simulated(t)
	in := Cluster("number_of_k8s_masters", "3", lb+"enabled", "True", "k8s_allowed_remote_ips", "['"+office+"']", "router_id", nil,
		"k8s_nodes", "{'a': {'floating_ip': False}}", "_ansible_verbosity", 0, "_ansible_no_log", false)
	planned := e.Module(in.With("_ansible_check_mode", true, "_ansible_diff", true)).Changes().WritesNothing()
	contains(t, "the plan", planned.JSON.Obj("diff").Str("prepared"), "+ server "+master3, "+ server demo-k8s-node-a", "+ load balancer")

	e.Module(in).Changes()
	e.Run(Input{"ANSIBLE_MODULE_ARGS": balanced("number_of_k8s_masters", 3, "k8s_nodes", Object{"a": Object{}})}).ChangesNothing()
	e.Module(Absent("_ansible_check_mode", true)).Changes().WritesNothing()
}

func TestStdinGivesOneResultOnStdoutAndPlainProgressOnStderr(t *testing.T) {
	e := simulated(t)
	built := e.Run(Cluster()).Changes()
	equal(t, "lines on stdout", strings.Count(built.Stdout, "\n"), 1)
	contains(t, "progress", built.Stderr, "server "+master1)
	built.Require(!strings.ContainsAny(built.Stderr, "\x1b\r"), "plain lines")
}

func TestUnreadableInputStillGivesAResult(t *testing.T) {
	e := simulated(t)
	for _, text := range list("", "\n", "{", "[]", "null", `{"cluster_name": "a", "cluster_name": "b"}`, `{"cluster_name": "a"} {}`, "\x00\xff") {
		r := e.StartProgram(text, Binary(t)).Wait().Refuses()
		r.Require(r.JSON != nil && len(r.Requests) == 0, "a result, and no request")
	}
}

func TestAllInputErrorsComeTogether(t *testing.T) {
	e := simulated(t)
	refused := e.Run(Cluster("k8s_master_fip", "192.0.2.1", "number_of_k8s_nodes", "many", "subnet_cidr", "x.x.x.x/x",
		"k8s_nodes", Object{"a": Object{"flavour": "1"}}, "worker_allowed_ports", []Object{opening("tcp", 90, 80, office)}).Without("cluster_name"))
	refused.Refuses("k8s_master_fips", "number_of_k8s_nodes", "many", "subnet_cidr", "x.x.x.x/x", "flavour", "worker_allowed_ports", "cluster_name")
	refused.Require(len(refused.Requests) == 0, "no request")
}

func TestAllProblemsWithTheCloudComeTogether(t *testing.T) {
	e := simulated(t)
	e.Run(balanced("image", "plan9", "flavor_k8s_master", "m1.huge", "external_net", "internet", "k8s_master_fips", "203.0.113.9",
		lb+"provider", "haproxy", "public_key_path", "missing.pub")).Refuses("plan9", "m1.huge", "internet", "203.0.113.9", "haproxy", "missing.pub")
}

func TestCommandsTakeAClusterThroughItsLife(t *testing.T) {
	e := simulated(t)
	file := e.WriteFile("cluster.yml", variables+"number_of_k8s_nodes_no_floating_ip: 1\n")
	contains(t, "plan", e.Command("plan", "-f", file).Succeeds().WritesNothing().Stdout, "+ server "+master1, "to create")
	exits(e.Command("plan", "-f", file, "--detailed-exitcode"), 2)
	e.Command("apply", "-f", file).Refuses("--yes")
	contains(t, "apply", e.Command("apply", "-f", file, "--yes").Succeeds().Stdout, master1, "ACTIVE")
	contains(t, "plan", exits(e.Command("plan", "-f", file, "--detailed-exitcode"), 0).Stdout, "No changes")
	e.Command("apply", "-f", file, "--json").ChangesNothing()

	e.WriteFile("cluster.yml", variables)
	exits(e.Command("plan", "-f", file, "--detailed-exitcode"), 1)
	e.Command("apply", "-f", file, "--yes", "--json").Refuses(worker1)
	e.Command("apply", "-f", file, "--yes", "--json", "--remove-host", worker1).Changes()

	contains(t, "plan", e.Command("plan", "--destroy", "--cluster-name", "demo").Succeeds().WritesNothing().Stdout, "- server "+master1)
	e.Command("destroy", "-f", file).Refuses("--yes")
	e.Command("destroy", "--cluster-name", "demo", "--yes", "--json").Changes()
	e.WantCensus(nil)
	e.Command("inventory", "--cluster-name", "demo").Refuses("demo")
}

func TestStatusShowsHostsAddressesMembersAndDrift(t *testing.T) {
	e := simulated(t)
	in := balanced("k8s_master_fips", e.AllocateIPs(1))
	built := e.Run(in).Changes()
	table := e.Command("status", "--cluster-name", "demo").Succeeds().WritesNothing().Stdout
	contains(t, "status", table, master1, built.Host(master1).Str("floating_ip")+" (supplied)",
		built.JSON.Obj("loadbalancer").Str("floating_ip")+" (allocated)", e.One(members(e)).Str("operating_status"))

	drifted := e.WriteFile("cluster.json", in.With("flavor_k8s_master", "m1.large").String())
	contains(t, "status", e.Command("status", "-f", drifted).Succeeds().Message(), "drift", "m1.large")
	equal(t, "drift", pluck(e.Command("status", "-f", drifted, "--json").Succeeds().JSON.Objs("drift"), "name"), list(master1))
	exits(e.Command("plan", "-f", drifted, "--detailed-exitcode"), 2)
}

func TestFilesAsPeopleSaveThemMeanTheSame(t *testing.T) {
	e := simulated(t)
	e.Run(Cluster()).Changes()
	for name, text := range map[string]string{
		"plain.yml": variables, "marked.yaml": "---\n" + variables + "...\n", "windows.yml": "\ufeff" + strings.ReplaceAll(variables, "\n", "\r\n"),
		"windows.json": "\ufeff" + Cluster().String() + "\r\n", "all": groupVars,
	} {
		e.Command("plan", "--json", "-f", e.WriteFile(name, text)).ChangesNothing()
	}
	e.StartProgram("\ufeff"+Cluster().String()+"\r\n", Binary(t)).Wait().ChangesNothing()

	e.WriteFile("group_vars/all/kubespray.yml", "cluster_name: cluster.local\nbin_dir: '{{ prefix }}/bin'\n")
	e.Vars["BERTH_FILE"] = filepath.Dir(e.WriteFile("group_vars/all/berth.yml", "openstack_"+variables))
	e.Command("plan", "--json").ChangesNothing()
	equal(t, "dynamic inventory", e.Command("--list").Succeeds().JSON.Obj("etcd").Strs("hosts"), list(master1))
}

func TestGroupVarsThatNeedThePlaybookOrHoldATypoAreRefused(t *testing.T) {
	e := simulated(t)
	for text, phrases := range map[string][]string{
		groupVars + "k8s_master_fip: []\n":                     {"k8s_master_fip", "k8s_master_fips"},
		groupVars + "ssh_user: '{{ login }}'\n":                {"ssh_user", "playbook"},
		groupVars + "user_data: !vault |\n  $ANSIBLE_VAULT;\n": {"user_data", "playbook"},
		"cluster_name: cluster.local\nimage: debian-12\n":      {"cluster.local", "openstack_cluster_name"},
		variables + "state: absent\n":                          {"destroy"},
	} {
		e.Command("apply", "--yes", "-f", e.WriteFile("all.yml", text)).Refuses(phrases...)
	}
	e.Command("plan", "-f", "missing.yml").Refuses("missing.yml")
	e.Command("plan", "-f", e.WriteFile("cluster.tfvars", `cluster_name = "demo"`)).Refuses("berth convert")
}

func TestHelpAndCompletionKnowEveryCommand(t *testing.T) {
	e := simulated(t)
	commands := list("plan", "apply", "destroy", "status", "inventory", "adopt", "convert", "completion")
	contains(t, "help", e.Command("--help").Succeeds().Stdout, commands...)
	for _, command := range commands {
		contains(t, "help", e.Command(command, "--help").Succeeds().Stdout, "Example", "berth "+command)
	}
	for _, shell := range list("bash", "zsh", "fish") {
		contains(t, shell, e.Command("completion", shell).Succeeds().Stdout, "berth")
	}
	script := e.WriteFile("completion", e.Command("completion", "bash").Stdout)
	equal(t, "linking berth", os.Symlink(Binary(t), filepath.Join(e.Home, "berth")), nil)
	e.Vars["PATH"] = e.Home + ":" + e.Vars["PATH"]
	const complete = `source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); $(complete -p berth | sed 's/.*-F //; s/ .*//'); echo "${COMPREPLY[@]}"`
	equal(t, "a command", e.StartProgram("", "bash", "-c", complete, script, "berth", "des").Wait().Stdout, "destroy\n")
	equal(t, "a flag", e.StartProgram("", "bash", "-c", complete, script, "berth", "plan", "--det").Wait().Stdout, "--detailed-exitcode\n")

	contains(t, "version", e.Command("--version").Succeeds().Stdout, "berth version ")
	e.Command("aply").Refuses("apply")
	e.Command("apply").Refuses("-f")
	e.Command("completion", "csh").Refuses("bash")
}
