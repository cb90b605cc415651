package scenario

// Every word on the command line is honoured or refused.

import (
	"strings"
	"testing"

	. "berth/test/harness"
)

// typed runs the binary with words that are separated by single spaces, so that two spaces make an empty word.
func typed(e *Env, line string) *Result { return e.Command(strings.Split(line, " ")...) }

func piped(t *testing.T, e *Env, in Input, args ...string) *Result {
	return e.StartProgram(in.String(), Binary(t), args...).Wait()
}

func TestFlagsBeforeTheCommandAreHonoured(t *testing.T) {
	e := simulated(t)
	staging := Cluster("cluster_name", "staging")
	e.Run(Cluster()).Changes()
	e.Run(staging).Changes()
	e.Vars["BERTH_CLUSTER_NAME"] = "demo"
	typed(e, "--cluster-name staging destroy --yes").Succeeds()
	equal(t, "the servers", pluck(e.List(Servers), "name"), list(master1))

	delete(e.Vars, "BERTH_CLUSTER_NAME")
	e.Vars["BERTH_FILE"] = e.WriteFile("demo.json", Cluster().String())
	e.WriteFile("staging.json", staging.String())
	typed(e, "--json -f staging.json plan").Changes().WritesNothing()
	typed(e, "--yes -f staging.json apply --json --file staging.json").Changes()
	e.Named(Servers, "staging-k8s-master-1")
}

func TestWordsThatWouldBeIgnoredAreRefused(t *testing.T) {
	e := simulated(t)
	e.Run(Cluster()).Changes()
	e.WriteFile("demo.json", Cluster().String())
	e.WriteFile("more.json", Cluster("number_of_k8s_nodes", 1).String())
	e.WriteFile("check.json", Cluster("number_of_k8s_nodes", 1, "_ansible_check_mode", true).String())
	e.WriteFile("read.json", Cluster("inventory_only", true).String())
	e.WriteFile("cluster.tfvars", `cluster_name = "demo"`)
	e.Vars["BERTH_CLUSTER_NAME"] = "demo"
	for line, phrase := range map[string]string{
		"destroy --yes --cluster-name staging --cluster-name demo": "given twice",
		"--cluster-name staging destroy --yes --cluster-name demo": "given twice",
		"apply --yes -f demo.json -f more.json":                    "given twice",
		"destroy --yes=false --yes":                                "given twice",
		"destroy --yes --cluster-name  -f demo.json":               "--cluster-name is empty",
		"destroy --yes -f ":                                        "--file is empty",
		"apply --yes -f demo.json --remove-host ,":                 "--remove-host is empty",
		"plan -f demo.json --remove-host --destroy":                "needs a value",
		"destroy --yes staging":                                    `"staging"`,
		"destroy --yes -- --cluster-name staging":                  "unexpected argument",
		"destroy --yes --dry-run":                                  `"dry-run"; see berth --help`,
		"destroy --yes --clustername staging":                      "--cluster-name",
		"destroy --yes --generate-bash-completion":                 "no flag",
		"--list destroy --yes":                                     "does not take --list",
		"--version destroy --yes":                                  "does not take --version",
		"--list staging":                                           `"staging"`,
		"--list --host " + master1:                                 "different output",
		"inventory --list --json":                                  "different output",
		"plan -f demo.json --delete-service-loadbalancers":         "--destroy",
		"plan --destroy --remove-host " + master1:                  "remove_hosts",
		"plan --destroy --replace-host " + master1:                 "replace_hosts",
		"apply --yes -f demo.json --replace-host " + master2:       "replace_hosts names " + master2,
		"apply --yes -f check.json":                                "berth plan",
		"destroy --yes -f check.json":                              "berth plan",
		"adopt --yes -f read.json":                                 "inventory_only",
		"-f demo.json convert cluster.tfvars":                      "does not take --file",
		"completion bash zsh":                                      "one shell",
		"more.json plan":                                           `"plan"`,
		"-f demo.json more.json":                                   "needs a command",
		"--yes more.json":                                          "needs a command",
	} {
		typed(e, line).Refuses(phrase)
	}
	refused := typed(e, "destroy --json --yes staging").Refuses("staging")
	refused.Require(refused.JSON != nil, "a result")
}

func TestSwitchThatIsTurnedOffOutranksTheFile(t *testing.T) {
	e := simulated(t)
	e.Run(Cluster()).Changes()
	e.Create(LoadBalancers, Object{"name": "kube_service_x", "vip_subnet_id": e.Named(Subnets, "demo-internal-network").ID()})
	e.WriteFile("demo.json", Cluster("delete_service_loadbalancers", true).String())
	typed(e, "destroy --yes -f demo.json --delete-service-loadbalancers=false").Refuses("kube_service_x")
}

func TestModuleModeHonoursOrRefusesANameFromOutside(t *testing.T) {
	e := simulated(t)
	e.Run(Cluster()).Changes()
	file := e.WriteFile("staging.json", Cluster("cluster_name", "staging").String())
	piped(t, e, Absent(), "--cluster-name", "staging").Refuses(`"demo"`, `"staging"`)
	piped(t, e, Absent(), "-f", file).Refuses("needs a command")
	piped(t, e, Cluster().Without("cluster_name"), "--cluster-name", "demo").ChangesNothing()

	e.Vars["BERTH_CLUSTER_NAME"] = "staging"
	e.Run(Absent()).Refuses(`"demo"`, "BERTH_CLUSTER_NAME")
	e.Module(Absent()).Refuses(`"demo"`, "BERTH_CLUSTER_NAME")

	e.Vars["BERTH_CLUSTER_NAME"] = "demo"
	e.Vars["BERTH_FILE"] = file
	e.Run(Absent().Without("cluster_name")).Refuses("cluster_name is required")
	e.Run(Cluster()).ChangesNothing()
}

func TestCommandDoesNotPassOverArgumentsOnStdin(t *testing.T) {
	e := simulated(t)
	e.Run(Cluster()).Changes()
	staging := Absent("cluster_name", "staging")
	e.Vars["BERTH_CLUSTER_NAME"] = "demo"
	piped(t, e, staging, "destroy", "--yes").Refuses("stdin")
	e.WriteFile("staging.json", staging.String())
	e.StartProgram("", "sh", "-c", `"$0" destroy --yes <staging.json`, Binary(t)).Wait().Refuses("stdin")

	script := e.StartProgram(Binary(t)+" destroy --yes\necho the script goes on\n", "bash").Wait().Succeeds()
	contains(t, "the output", script.Stdout, "the script goes on")
	e.WantCensus(nil)
}

func TestInventoryScriptAnswersForOneHost(t *testing.T) {
	e := simulated(t)
	built := e.Run(Cluster()).Changes()
	e.Vars["BERTH_CLUSTER_NAME"] = "demo"
	equal(t, "the variables", e.Command("--host", master1).Succeeds().JSON, hostVars(built, master1))
	e.Command("inventory", "--host", master2).Refuses(master2)
}
