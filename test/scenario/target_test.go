package scenario

// A run acts only on the cluster, project and region that the user means, and says which those are.

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"berth/contrib/simcloud"
	. "berth/test/harness"
)

// logInElsewhere points the binary at a new project of the same cloud. The function that it returns undoes that.
func logInElsewhere(e *Env) (back func()) {
	e.WriteClouds(e.Endpoint.CloudEntry(e.Sim.AddProject("elsewhere")))
	return func() { e.WriteClouds(e.Endpoint.CloudEntry(e.Project)) }
}

func fileText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// forgetScope gives the inventory the header that the first release wrote.
func forgetScope(t *testing.T, e *Env, name string) {
	t.Helper()
	record := regexp.MustCompile(`(?m)^# (Keystone|Project|Project ID|Region):.*\n`)
	e.WriteFile(name, record.ReplaceAllString(fileText(t, filepath.Join(e.Home, name)), ""))
}

func TestEveryPlanPromptAndResultNamesItsScope(t *testing.T) {
	e := anyCloud(t)
	scope := "cloud test, project " + e.Project.Name + ", region RegionOne"
	e.WriteFile("demo.json", Cluster().String())
	checked := e.Run(Cluster("_ansible_check_mode", true)).Changes()
	contains(t, "the diff", checked.JSON.Obj("diff").Str("prepared"), scope)
	contains(t, "the message", checked.Message(), scope)
	contains(t, "the plan", typed(e, "plan -f demo.json").Succeeds().Stdout, scope)

	failed := e.Run(Cluster("image", "plan9")).Refuses("plan9", scope)
	has(t, failed.JSON.Obj("scope"), Object{"cloud": "test", "project_name": e.Project.Name, "project_id": e.ProjectID, "region": "RegionOne"})
	e.WriteFile("wrong.json", Cluster("image", "plan9").String())
	typed(e, "plan -f wrong.json").Refuses("plan9", scope)

	asked := e.Prompt("apply", "-f", "demo.json")
	contains(t, "the question", asked.Stderr(), "demo in "+scope+"?")
	contains(t, "the result", asked.Answer("yes").Succeeds().Stdout, scope)
	contains(t, "no change", e.Run(Cluster()).ChangesNothing().Message(), scope)
	contains(t, "the status", typed(e, "status --cluster-name demo").Succeeds().Stdout, scope)
	contains(t, "the inventory", typed(e, "inventory --cluster-name demo").Succeeds().Stdout, e.ProjectID, "RegionOne")
	e.Prompt("destroy", "-f", "demo.json").Answer("no").Refuses("Destroy the cluster demo in " + scope)
}

func TestMissingClusterIsNamedWithThoseThatExist(t *testing.T) {
	e := anyCloud(t)
	contains(t, "an empty project", e.Run(Absent()).ChangesNothing().Message(), "There is no cluster demo", "nor any other")
	e.AddRouter("theirs", e.AddNetwork("theirs", "10.5.0.0/24"))
	e.Run(Cluster("cluster_name", "prod")).Changes()
	e.Run(Cluster("cluster_name", "guest", "use_existing_network", true, "network_name", "theirs")).Changes()
	e.WriteFile("prd.json", Cluster("cluster_name", "prd").String())

	phrases := list("no cluster prd", e.Project.Name, "guest, prod")
	for _, line := range list("destroy --cluster-name prd --yes", "destroy -f prd.json", "plan --destroy --cluster-name prd", "status -f prd.json") {
		contains(t, line, typed(e, line).Succeeds().WritesNothing().Stdout, phrases...)
	}
	contains(t, "the module", e.Run(Absent("cluster_name", "prd")).ChangesNothing().Warns(phrases...).Message(), phrases...)
	typed(e, "status --cluster-name prd").Refuses(phrases...)
	typed(e, "inventory --cluster-name prd").Refuses(phrases...)
}

func TestInventoryRefusesAnotherProjectsLogin(t *testing.T) {
	for name, recorded := range map[string]bool{"recorded": true, "from the first release": false} {
		t.Run(name, func(t *testing.T) {
			e := simulated(t)
			e.WriteFile("prod/group_vars/all/berth.yml", "openstack_"+variables)
			e.WriteFile("prod/host_vars/localhost.yml", "timezone: UTC\n")
			path := filepath.Join(e.Home, "prod/hosts.yml")
			in := Cluster("inventory_file", path)
			e.Run(in).Changes()
			current := fileText(t, path)
			if !recorded {
				forgetScope(t, e, "prod/hosts.yml")
			}
			before := fileText(t, path)
			wantAllRefused := func() {
				t.Helper()
				for _, run := range []Input{
					in, in.With("number_of_k8s_nodes", 1), in.With("_ansible_check_mode", true),
					in.With("state", "absent"), in.With("state", "absent", "_ansible_check_mode", true),
				} {
					e.Run(run).Refuses(path, "elsewhere", "delete the file")
				}
				for _, command := range list("plan", "status", "apply --yes", "destroy --yes", "adopt --yes") {
					typed(e, command+" -f prod/group_vars/all").Refuses("prod/hosts.yml", "elsewhere")
				}
				for _, input := range list("prod", "prod/group_vars/all/berth.yml", "prod/host_vars/localhost.yml") {
					typed(e, "destroy --yes -f "+input).Refuses("prod/hosts.yml", "elsewhere")
				}
				equal(t, "the file", fileText(t, path), before)
			}

			back := logInElsewhere(e)
			wantAllRefused()
			e.Run(Cluster()).Changes() // a namesake, with the same private addresses
			wantAllRefused()
			e.Run(in.With("inventory_only", true)).Refuses(path)

			back()
			e.Run(in).ChangesNothing()
			equal(t, "the file after an ordinary run", fileText(t, path), current)
			contains(t, "the file", current, e.ProjectID, "RegionOne")
		})
	}
}

func TestInventoryRefusesAnotherRegion(t *testing.T) {
	t.Parallel()
	e := Vendor(t, simcloud.Profiles["regions"])
	e.Run(Cluster("inventory_file", "hosts.yml")).Changes()
	e.Run(Absent("inventory_file", "hosts.yml", "region_name", "RegionTwo")).Refuses("hosts.yml", "RegionOne", "RegionTwo")
}

func TestPrintedInventoryGuardsToo(t *testing.T) {
	e := simulated(t)
	e.Run(Cluster()).Changes()
	in := Cluster("inventory_file", "hosts.yml")
	e.WriteFile("demo.json", in.String())
	redirect := func() *Result {
		return e.StartProgram("", "sh", "-c", `"$0" inventory -f demo.json >hosts.yml`, Binary(t)).Wait()
	}
	redirect().Succeeds()
	e.WriteFile("hosts.yml", "\ufeff"+strings.ReplaceAll(fileText(t, filepath.Join(e.Home, "hosts.yml")), "\n", "\r\n"))
	e.Run(in.With("_ansible_check_mode", true)).ChangesNothing()

	back := logInElsewhere(e)
	e.Run(in).Refuses("hosts.yml", e.ProjectID)
	redirect().Refuses("no cluster demo")
	e.Run(in).Refuses("hosts.yml is empty")
	back()
	e.Run(in).ChangesNothing()
}

func TestClusterMovesOnceItsInventoryIsDeleted(t *testing.T) {
	e := simulated(t)
	in := Cluster("inventory_file", "hosts.yml")
	e.Run(in).Changes()
	logInElsewhere(e)
	e.Run(in).Refuses("delete the file")
	equal(t, "deleting it", os.Remove(filepath.Join(e.Home, "hosts.yml")), nil)
	e.Run(in).Changes()
	contains(t, "the file", fileText(t, filepath.Join(e.Home, "hosts.yml")), "elsewhere")
}

func TestAnotherAddressOfTheSameCloudIsTheSameScope(t *testing.T) {
	e := simulated(t)
	in := Cluster("inventory_file", "hosts.yml")
	e.Run(in).Changes()
	text := fileText(t, filepath.Join(e.Home, "hosts.yml"))
	e.WriteFile("hosts.yml", strings.ReplaceAll(text, e.Endpoint.URL, "https://keystone.example"))
	e.Run(in).ChangesNothing()
}

func TestDestroyWithAnUnrecordedInventoryCanBeRepeated(t *testing.T) {
	for name, in := range map[string]Input{
		"public":  Cluster(),
		"private": Cluster("number_of_k8s_masters", 0, "number_of_k8s_masters_no_floating_ip", 1),
	} {
		t.Run(name, func(t *testing.T) {
			e := simulated(t)
			e.WriteFile("demo.json", in.String())
			e.Run(in.With("inventory_file", "hosts.yml")).Changes()
			forgetScope(t, e, "hosts.yml")
			e.Always(Match("DELETE .*/networks/"), Answer(http.StatusForbidden))
			typed(e, "destroy --yes -f demo.json").Fails("403")
			e.Heal()
			typed(e, "destroy --yes --json -f demo.json").Changes()
			typed(e, "destroy --yes --json -f demo.json").ChangesNothing()
		})
	}
}

func TestReadOnlyInventoryFolderIsRefusedBeforeAnyWrite(t *testing.T) {
	e := simulated(t)
	folder := filepath.Dir(e.WriteFile("prod/groups.yml", ""))
	readOnly := func(in Input) *Result {
		t.Helper()
		equal(t, "chmod", os.Chmod(folder, 0o500), nil)
		defer func() { equal(t, "chmod", os.Chmod(folder, 0o700), nil) }()
		if os.Geteuid() != 0 {
			return e.Run(in)
		}
		// Root writes anywhere, unless it gives that up.
		return e.StartProgram(in.String(), "setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override", Binary(t)).Wait()
	}
	in := Cluster("inventory_file", "prod/hosts.yml")
	readOnly(in).Refuses("prod/hosts.yml", "cannot be written")
	readOnly(in.With("_ansible_check_mode", true)).Changes().Warns("cannot be written")
	readOnly(in.With("state", "absent")).ChangesNothing()

	e.Run(in).Changes()
	readOnly(in).ChangesNothing()
	forgetScope(t, e, "prod/hosts.yml")
	readOnly(in).ChangesNothing()
	readOnly(in.With("number_of_k8s_nodes", 1)).Refuses("cannot be written")
	readOnly(in.With("state", "absent")).Refuses("cannot be written")

	equal(t, "deleting the file", os.Remove(filepath.Join(folder, "hosts.yml")), nil)
	readOnly(in.With("state", "absent")).Changes()
}
