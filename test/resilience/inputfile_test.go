package resilience

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"

	"berth/test/harness"
)

func TestInputFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	const plain = "cluster_name: demo\nimage: debian-12\nnumber_of_k8s_masters: 3\n" + withLB + ": true\nk8s_allowed_remote_ips:\n  - " + office + "\n"
	const asJSON = `{"cluster_name": "demo", "image": "debian-12", "number_of_k8s_masters": "3",` + "\n\t" +
		`"` + withLB + `": "True", "k8s_allowed_remote_ips": ["` + office + `"]}`
	windows := "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n")
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(windows)))

	e := harness.Simulated(t)
	e.Command("apply", "--yes", "-f", e.WriteFile("plain.yml", plain)).Succeeds()
	for name, text := range map[string]string{
		"notepad.yml":    windows,
		"powershell.yml": string(wide),
		"no-newline.yml": strings.TrimSpace(plain),
		"document.yml":   "# comment\n---\n" + plain + "...\n",
		"quoted.yml":     strings.NewReplacer(": 3", `: "3"`, ": true", ": 'yes'", ": demo", `: "demo"`).Replace(plain),
		"SHOUTED.YML":    strings.Replace(plain, "true", "TRUE", 1),
		"strings.json":   asJSON,
		"notepad.json":   "\ufeff" + strings.ReplaceAll(asJSON, "\n", "\r\n"),
	} {
		e.Command("plan", "--detailed-exitcode", "-f", e.WriteFile(name, text)).Succeeds()
	}
	e.StartProgram("\ufeff"+asJSON+"\r\n", harness.Binary(t)).Wait().ChangesNothing()
}

func TestFolderIsReadWholeOrRefused(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	e.WriteFile("vars/all/berth.yml", "openstack_cluster_name: demo\nimage: debian-12\nflavor_k8s_master: m1.small\nnumber_of_k8s_masters: 1\n")
	e.WriteFile("vars/all/masters", "number_of_k8s_masters: 3\n")
	for _, ignored := range []string{".hidden.yml", "masters~", "z.yml.bak", "README.md"} {
		e.WriteFile("vars/all/"+ignored, "number_of_k8s_masters: 5\n")
	}
	e.Command("apply", "--yes", "-f", "~/vars/all").Succeeds()
	if servers := e.List(harness.Servers); len(servers) != 3 {
		t.Errorf("%d servers, want 3", len(servers))
	}
	e.Command("plan", "-f", "vars").Refuses("has the folder all", "group_vars/all")
	e.WriteFile("vars/all/vault", "$ANSIBLE_VAULT;1.1;AES256\n3132\n")
	e.Command("plan", "-f", "vars/all").Refuses("vault is encrypted")
}

func TestInputBeyondTheLimitsIsRefused(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	e.Run(harness.Cluster("number_of_k8s_nodes", 1500, "number_of_k8s_nodes_no_floating_ip", 1500)).Refuses("2000")
	e.Command("plan", "-f", e.WriteFile("huge.yml", "cluster_name: demo\n#"+strings.Repeat("x", 5<<20))).Refuses("4 MiB")
}

const smallest = "openstack_cluster_name: demo\nimage: debian-12\n"

func TestAnyPathInAnInventoryStandsForAllOfIt(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	e.WriteFile("inv/group_vars/all/berth.yml", smallest+"number_of_k8s_nodes: 05\n")
	e.WriteFile("inv/group_vars/all/theirs.yml", "mode: 0644\ntwice: 1\ntwice: 2\nby_year: {01: a}\n")
	e.WriteFile("inv/group_vars/k8s_cluster.yml", "number_of_k8s_nodes: 1\n")
	e.WriteFile("inv/host_vars/db/vault.yml", "$ANSIBLE_VAULT;1.1;AES256\n3132\n")
	e.WriteFile("inv/hosts", "#!/usr/bin/env python3\nprint(dict(name=name, image=image))\n")
	e.WriteFile("inv/patches/pod.yml", "spec: {containers: [{image: nginx}]}\n")
	if err := os.Symlink("inv/group_vars/all/berth.yml", filepath.Join(e.Home, "link.yml")); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"inv/group_vars/all/berth.yml", "inv/group_vars/all/", "inv/group_vars/k8s_cluster.yml", "inv/group_vars", "inv", "link.yml"} {
		planned := e.Command("plan", "-f", path).Succeeds()
		isWhole := strings.Contains(planned.Stdout, "demo-k8s-node-1") && !strings.Contains(planned.Stdout, "demo-k8s-node-2")
		planned.Require(isWhole, "one worker")
	}
}

func TestDestroyKeepsAnAddressThatAnotherGroupLists(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	address := e.Run(harness.Cluster()).Changes().JSON.Strs("k8s_master_fips")[0]
	e.WriteFile("inv/group_vars/all.yml", smallest)
	e.WriteFile("inv/group_vars/kube_control_plane.yml", "k8s_master_fips: ["+address+"]")
	e.Command("destroy", "--yes", "-f", "inv/group_vars/all.yml").Succeeds()
	e.WantCensus(harness.Census{harness.FloatingIPs.Name: 1})
}

func TestWhatAnsibleWouldReadInAnotherWayIsRefused(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	for i, c := range []struct{ file, text, named, want string }{
		{"group_vars/all/x.yml", "number_of_k8s_nodes: 010", "group_vars/all", "010 in line 1"},
		{"group_vars/all/x.yml", "flavor_k8s_master: 01", "group_vars/all", "put it in quotes"},
		{"group_vars/all/x.yml", "k8s_nodes: {no: {}}", "group_vars/all", `"no" in quotes`},
		{"group_vars/all/x.yml", "k8s_nodes: {a: {}, a: {}}", "group_vars/all", "k8s_nodes.a is given twice"},
		{"group_vars/all/x.yml", "user_data: 'echo ${#list} #}'", "group_vars/all", "user_data is a template"},
		{"group_vars/all/x.json", `{"user_data": "{{ script }}"}`, "group_vars/all", "user_data is a template"},
		{"group_vars/all/x.yml", "openstack_cluster_name: other", "group_vars/all/berth.yml", "an inventory of its own"},
		{"group_vars/all/berth.yml.new", smallest, "group_vars/all/berth.yml.new", "Ansible does not read it"},
		{"part.yml", "openstack_cluster_name: demo", "part.yml", "also set image"},
		{".berth-sources", "../gone\n.\n", "group_vars/all", "gone too, which cannot be read"},
	} {
		folder := filepath.Join("inventories", strconv.Itoa(i))
		e.WriteFile(filepath.Join(folder, "group_vars/all/berth.yml"), smallest)
		e.WriteFile(filepath.Join(folder, c.file), c.text)
		e.Command("plan", "-f", filepath.Join(folder, c.named)).Refuses(c.want)
	}
}
